# SPDX-License-Identifier: GPL-3.0-or-later
"""Where Ansible and clouni's own files are, found without importing Ansible."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import sys

ANSIBLE_MODULES = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
COLLECTIONS = os.path.join(ANSIBLE_MODULES, "collections")
ARTIFACTS = os.path.join(os.path.dirname(ANSIBLE_MODULES), "artifacts")


@functools.cache
def ansible_package() -> str:
    spec = importlib.util.find_spec("ansible")
    if spec is None or spec.origin is None:
        sys.exit(f"ansible-core is not installed for {sys.executable}; run `clouni setup`")
    return os.path.dirname(os.path.realpath(spec.origin))


def site_packages() -> str:
    return os.path.dirname(ansible_package())


@functools.cache
def ansible_version() -> str:
    with open(os.path.join(ansible_package(), "release.py"), encoding="utf-8") as release:
        found = re.search(r"__version__ = ['\"](.+)['\"]", release.read())
    return found[1] if found else "unknown"


def ansible_playbook() -> list[str]:
    """The stock command. Its script is not run directly, as a shebang cannot hold every path."""
    script = os.path.join(os.path.dirname(sys.executable), "ansible-playbook")
    if os.path.exists(script):
        return [sys.executable, script]
    return [sys.executable, "-P", "-m", "ansible.cli.playbook"]


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_installed(path: str) -> bool:
    """Whether a resolved path belongs to the Python environment or to clouni."""
    return any(is_within(path, folder) for folder in _installed_folders())


@functools.cache
def _installed_folders() -> list[str]:
    folders = [ANSIBLE_MODULES, ARTIFACTS, site_packages(), os.path.dirname(os.__file__)]
    if sys.prefix != sys.base_prefix:
        folders.append(sys.prefix)
    return [os.path.realpath(folder) for folder in folders]
