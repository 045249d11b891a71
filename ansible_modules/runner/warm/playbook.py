# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes a fork of the warm process into a run of `ansible-playbook`."""

from __future__ import annotations

import atexit
import functools
import gc
import glob
import os
import sys
import tempfile
from typing import TextIO

from ansible import constants
from ansible._internal._datatag._tags import TrustedAsTemplate
from ansible._internal._templating._engine import TemplateEngine
from ansible.cli.playbook import PlaybookCLI
from ansible_collections.clouni.clouni.plugins.plugin_utils import channel

from .. import installation
from .reuse import Reuse

_COMMAND = installation.ansible_playbook()[-1]
# Most steps end before making this many, so they never pay for a collection.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def prepare() -> None:
    """Does, before the first fork, what is the same for every step."""
    parsed = PlaybookCLI(["ansible-playbook"])
    parsed.init_parser()

    def reuse_parser(cli: PlaybookCLI) -> None:
        cli.parser = parsed.parser

    PlaybookCLI.init_parser = reuse_parser
    # The first template builds Jinja's lexer.
    TemplateEngine(variables={"a": "b"}).template(TrustedAsTemplate().tag("{{ a }}/"))


def run(temp_root: str, reuse: Reuse, args: list[str]) -> int | None:
    """Returns None if the step succeeded, and this process is as good as a new fork again."""
    pid = os.getpid()  # A fork that a plugin makes may return here too.
    stays = False
    try:
        status = _run(temp_root, args)
        stays = status == 0 and os.getpid() == pid and reuse.is_possible()
    finally:
        if not stays:
            atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    if status == 0 and os.getpid() == pid:
        # The next step need not wait while this process ends, or tidies up.
        channel.required().send("succeeded", stays=stays)
    if not stays:
        return status
    reuse.start_afresh()
    return None


@functools.cache
def _set_up_process() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.stdout, sys.stderr = _private_copy(sys.stdout), _private_copy(sys.stderr)


def _run(temp_root: str, args: list[str]) -> int:
    _set_up_process()
    sys.argv = [_COMMAND, *args]
    os.makedirs(temp_root, 0o700, exist_ok=True)
    prefix = f"ansible-local-{os.getpid()}"
    constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(prefix=prefix, dir=temp_root)
    channel.required().send("temp", path=constants.DEFAULT_LOCAL_TMP)
    _forget_shadowed_collections()
    try:
        PlaybookCLI.cli_executor(sys.argv)
    except SystemExit as request:
        if isinstance(request.code, int):
            return int(request.code)
        print(request.code, file=sys.stderr)
    return 1


def _private_copy(stream: TextIO) -> TextIO:
    """Tasks run in this process, and what they start must get /dev/null, as from a worker."""
    copy = os.fdopen(os.dup(stream.fileno()), "w", 1, stream.encoding, stream.errors)
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), stream.fileno())
    return copy


def _forget_shadowed_collections() -> None:
    """The collections beside the playbook come before those that were preloaded."""
    root = "collections/ansible_collections"
    for folder in glob.glob("*/*", root_dir=root):
        if folder == "clouni/clouni" or folder.startswith("ansible/"):
            continue
        package = "ansible_collections." + folder.replace("/", ".")
        # A namespace remembers the folders in which it was found.
        sys.modules.pop(package.rpartition(".")[0], None)
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
            del sys.modules[name]
