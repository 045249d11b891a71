# SPDX-License-Identifier: GPL-3.0-or-later
"""The command line, and everything that happens before the first request is read."""

from __future__ import annotations

import argparse
import atexit
import contextlib
import fcntl
import getpass
import locale
import os
import select
import sys
import threading
import traceback
from collections.abc import Iterator

from . import broker, installation
from .server import Notice, Server
from .supervisor import Launch, launch_stock

# The warm mode leans on Ansible's internals, which only change between minor releases.
TESTED_RELEASES = ("2.19", "2.21", "2.22")


def main() -> None:
    parser = argparse.ArgumentParser(prog="clouni-runner", description=__doc__)
    parser.add_argument("--mode", choices=("warm", "plain"), required=True)
    parser.add_argument("--hold", metavar="LOCKFILE", help="share this lock until steps are gone")
    parser.add_argument(
        "--preload",
        choices=("openstack", "amazon", "azure", "gcp", "kubernetes"),
        action="append",
        default=[],
    )
    options = parser.parse_args()
    _ensure_utf8_locale()
    _ensure_temporary_folder()
    if os.environ.get("ANSIBLE_CONFIG"):
        config = os.path.expanduser(os.environ["ANSIBLE_CONFIG"])
        os.environ["ANSIBLE_CONFIG"] = os.path.abspath(config)

    requests, events = _take_standard_streams()
    held = [_hold(options.hold)] if options.hold else []
    version = installation.ansible_version()
    launch: Launch = launch_stock
    notice: Notice | None = None
    note = None
    agents = None
    if options.mode == "warm" and ".".join(version.split(".")[:2]) not in TESTED_RELEASES:
        note = f"the warm runner is not tested with ansible-core {version}"
    elif options.mode == "warm":
        agents = broker.start(options.preload, close=[requests, events, *held])
        held.append(agents.lifeline)
        try:
            with _exiting_on_hangup(requests):
                launch, notice = _warm_up(agents, options.preload)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            note = f"Ansible could not be preloaded: {error!r}"

    sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)
    server = Server(requests, events, launch, notice, held)
    mode = "plain" if launch is launch_stock else "warm"
    server.emit({"type": "ready", "ansible": version, "mode": mode, "note": note})
    server.serve()
    if agents:
        agents.stop()
    atexit._run_exitfuncs()
    os._exit(0)  # Tearing down Ansible's objects would take longer than a step.


def _warm_up(agents: broker.Handle, preload: list[str]) -> tuple[Launch, Notice]:
    # Ansible reads the `ansible.cfg` of its working directory, which must not be the caller's.
    os.chdir(agents.folder)
    from .warm import preload as preloading

    return preloading.load(agents, preload)


def _ensure_utf8_locale() -> None:
    """Ansible refuses to start in any other, such as cron's."""
    try:
        locale.setlocale(locale.LC_ALL, "")
        if locale.getencoding().lower() in ("utf-8", "utf8"):
            return
    except locale.Error:
        pass
    fallback = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    if os.environ.get("LC_ALL") != fallback:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "LC_ALL": fallback})


def _ensure_temporary_folder() -> None:
    """Ansible takes `~` for the account's home, not `HOME`. A service's account may have none."""
    with contextlib.suppress(KeyError, OSError):
        if os.access(os.path.expanduser("~" + getpass.getuser()), os.W_OK):
            return
    os.environ.setdefault("ANSIBLE_REMOTE_TMP", "$HOME/.ansible/tmp")


def _take_standard_streams() -> tuple[int, int]:
    """Moves the protocol to descriptors that no stray `print` or child process can reach."""
    requests, events = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    for descriptor in (requests, events, 2):
        os.set_blocking(descriptor, True)
    return requests, events


def _hold(path: str) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor


@contextlib.contextmanager
def _exiting_on_hangup(requests: int) -> Iterator[None]:
    """clouni starts the runner early, and must not wait for it if there is nothing to do."""
    done, finish = os.pipe()

    def watch() -> None:
        poll = select.poll()
        poll.register(requests, select.POLLHUP)
        poll.register(done, select.POLLIN)
        if requests in dict(poll.poll()):
            atexit._run_exitfuncs()
            os._exit(0)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        os.close(finish)
        watcher.join()
        os.close(done)
