# SPDX-License-Identifier: GPL-3.0-or-later
"""Spares Ansible the work that it repeats for every file and task, always with the same result."""

from __future__ import annotations

import functools
import glob
import os
import threading
import time
import types
from typing import Any

from ansible.executor.task_queue_manager import FinalQueue
from ansible.module_utils._internal import _datatag
from ansible.plugins import loader, strategy
from ansible_collections.clouni.clouni.plugins.plugin_utils.patching import Wrapper, around

from .. import installation
from . import turns

# Once results wake the strategy, it polls only for workers that have ended.
_RARER_POLLS = 5


def install() -> None:
    # Each YAML file is deep-copied as it is loaded. Like a plain string, these never change.
    for immutable in (_datatag._AnsibleTaggedStr, _datatag.AnsibleDatatagBase):
        immutable.__deepcopy__ = lambda self, _memo: self
    loader.glob = types.SimpleNamespace(glob=_glob, iglob=_glob)
    _read_options_once()
    _wake_on_results()


def _glob(pattern: str) -> list[str]:
    """The plugin loader lists one of Ansible's own folders several times for each task."""
    found = _in_ansibles_folder(pattern)
    return glob.glob(pattern) if found is None else list(found)


@functools.cache
def _in_ansibles_folder(pattern: str) -> list[str] | None:
    """Matches by hand, as `glob` would compile an expression for each module's name."""
    folder, name = os.path.split(pattern)
    start, star, end = name.partition("*")
    if not star or glob.has_magic(folder + start + end) or not _is_ansibles(folder):
        return None
    names = (name for name in _entries(folder) if name.startswith(start))
    return [os.path.join(folder, name) for name in names if name[len(start) :].endswith(end)]


@functools.cache
def _is_ansibles(folder: str) -> bool:
    return installation.is_within(os.path.realpath(folder), installation.ansible_package())


@functools.cache
def _entries(folder: str) -> list[str]:
    return glob.glob("*", root_dir=folder)


def _read_options_once() -> None:
    """Ansible parses a plugin's documentation at every use, unless it found options there."""
    already_read = loader.clouni_documented = set()  # Where a snapshot finds it.

    @around(loader.PluginLoader, "_load_config_defs")
    def read(original: Wrapper, plugins: Any, name: str, module: Any, path: str) -> None:
        if (plugins.class_name, name, path) not in already_read:
            original(plugins, name, module, path)
            already_read.add((plugins.class_name, name, path))


def _wake_on_results() -> None:
    """The strategy looks for results a thousand times a second, and finds each one late."""
    arrived = threading.Event()

    @around(FinalQueue, "get")
    def get(original: Wrapper, queue: Any) -> Any:
        arrived.set()  # Its thread asks for the next result when it has passed on the last.
        return original(queue)

    def nap(seconds: float) -> None:
        with turns.waiting():
            arrived.wait(seconds * _RARER_POLLS)
            arrived.clear()

    strategy.time = types.SimpleNamespace(**{**vars(time), "sleep": nap})
