# SPDX-License-Identifier: GPL-3.0-or-later
"""The process that owns one step at a time: its log, its report, and all of its descendants."""

from __future__ import annotations

import contextlib
import json
import os
import select
import selectors
import shutil
import signal
import socket
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from . import installation
from .agent import processes, wire
from .log import Log
from .outcome import Outcome, Request, finished

# Runs ansible-playbook with these arguments in this process, and returns its exit status,
# or None if the process can take another step.
Launch = Callable[[list[str]], int | None]

_AGENT_PATIENCE = 2.5
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def launch_stock(args: list[str]) -> int:
    os.set_inheritable(int(os.environ["CLOUNI_STEP_FD"]), True)
    command = installation.ansible_playbook()
    os.execv(command[0], [*command, *args])


def supervise(runner: socket.socket, launch: Launch, held: list[int]) -> int:
    """Forks the playbook's process, and only then waits for a request."""
    # Out of the runner's process group, so that it can clean up when that group is killed.
    os.setsid()
    processes.adopt_orphans()
    playbook = _fork_playbook(launch, close=[runner.fileno(), *held])
    signals = processes.signal_pipe(signal.SIGCHLD, *_STOP_SIGNALS)
    stays = True
    while stays and (request := _next_request(runner, signals)):
        try:
            event, stays = _Supervisor(request, runner, playbook, signals).run()
        except OSError as error:
            processes.kill_descendants()
            event, stays = finished(request.id, 1, f"cannot run the step: {error}"), False
        _send(runner, event, is_last=True, stays=stays)
    playbook.channel.close()
    with contextlib.suppress(ChildProcessError):
        os.waitpid(playbook.pid, 0)
    _remove(playbook.temp_folders)
    return 0


def _next_request(runner: socket.socket, signals: int) -> Request | None:
    """None once the runner has no more, or the playbook's process has died while it waited."""
    poll = select.poll()
    for source in (runner, signals):
        poll.register(source, select.POLLIN)
    while signals in dict(poll.poll()):
        if _is_told_to_stop(signals) or not processes.has_children():
            return None
    try:
        return Request(**wire.receive(runner)[0])
    except ConnectionError:
        return None


def _is_told_to_stop(signals: int) -> bool:
    return bool(set(os.read(signals, 4096)) & set(_STOP_SIGNALS))


def _send(runner: socket.socket, event: dict[str, Any], **about: bool) -> None:
    with contextlib.suppress(OSError):
        wire.send(runner, about, json.dumps(event).encode() + b"\n")


def _remove(folders: set[str]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


class _Playbook(NamedTuple):
    pid: int
    console: int
    channel: socket.socket
    temp_folders: set[str]  # Those that last as long as the process.


def _fork_playbook(launch: Launch, close: list[int]) -> _Playbook:
    console, output = os.pipe()
    ours, theirs = socket.socketpair()

    def start() -> int:
        for descriptor in (1, 2):
            os.dup2(output, descriptor)
        os.close(output)
        status = None
        while status is None:
            try:
                order, _ = wire.receive(theirs)
            except ConnectionError:
                return 1
            os.chdir(order["dir"])
            os.environ["CLOUNI_STEP_FD"] = str(os.dup(theirs.fileno()))
            status = launch(order["args"])
        return status

    with theirs:
        pid = processes.fork_apart(start, close=[console, ours.fileno(), *close])
    os.close(output)
    os.set_blocking(console, False)
    ours.setblocking(False)
    return _Playbook(pid, console, ours, set())


class _Supervisor:
    def __init__(
        self, request: Request, runner: socket.socket, playbook: _Playbook, signals: int
    ) -> None:
        self._request = request
        self._runner = runner
        self._playbook, self._console, self._channel, self._lasting_folders = playbook
        self._signals = signals
        self._outcome = Outcome(request)
        self._log = Log(request.log, request.mask)
        os.chdir(request.dir)
        order = wire.pack({"dir": os.getcwd(), "args": request.args})
        self._unsent = order + json.dumps(request.secrets).encode() + b"\n"
        self._unread = bytearray()
        self._calls: list[socket.socket] = []
        self._has_succeeded = False
        self._playbook_stays = False

    def run(self) -> tuple[dict[str, Any], bool]:
        """Returns the last event, and whether these processes can take another step."""
        wait_status = self._watch()
        status, stopped_by = 128 + signal.SIGKILL, "the step was cancelled"
        if wait_status is not None:
            status = processes.exit_status(wait_status)
            stopped_by = f"ansible-playbook was killed by signal {status - 128}"
        ended_itself = wait_status is not None and os.WIFEXITED(wait_status)
        if not ended_itself:
            processes.kill_descendants()
        # Not until the end of input, which a service that the step started could put off.
        while self._read_console() or self._read_channel():
            pass
        self._end_calls(release=ended_itself)
        _remove(self._outcome.temp_folders)
        event = self._outcome.event(status, None if ended_itself else stopped_by, self._log.close())
        # What the step left running must be out of the reach of a later step's cancellation.
        return event, ended_itself and self._playbook_stays and not processes.has_orphans()

    def _watch(self) -> int | None:
        """Returns the playbook's wait status, or None if the step is cancelled."""
        selector = selectors.PollSelector()
        for source in (self._signals, self._console, self._runner):
            selector.register(source, selectors.EVENT_READ)
        selector.register(self._channel, selectors.EVENT_READ | selectors.EVENT_WRITE)
        while (status := processes.reap().get(self._playbook)) is None:
            for key, events in selector.select():
                if key.fileobj is self._runner:
                    return None
                if key.fd == self._signals:
                    if _is_told_to_stop(self._signals):
                        return None
                elif key.fd == self._console:
                    if not self._read_console():
                        selector.unregister(key.fileobj)
                elif events & selectors.EVENT_READ:
                    if not self._read_channel():
                        selector.unregister(key.fileobj)
                elif not self._write_channel():
                    selector.modify(key.fileobj, selectors.EVENT_READ)
            if self._has_succeeded:
                return 0
        return status

    def _write_channel(self) -> bool:
        """Returns whether there is more to write."""
        try:
            self._unsent = self._unsent[self._channel.send(self._unsent) :]
        except ConnectionError:
            return False
        return bool(self._unsent)

    def _read_console(self) -> bool:
        try:
            data = os.read(self._console, 1 << 16)
        except BlockingIOError:
            return False
        self._log.write(data)
        return bool(data)

    def _read_channel(self) -> bool:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._channel, 1 << 18, 16)
        except (BlockingIOError, ConnectionError):
            return False
        if descriptors:
            self._forget_ended_calls()
            self._calls += [socket.socket(fileno=descriptor) for descriptor in descriptors]
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for message in map(json.loads, filter(None, lines)):
                if message["type"] == "task":
                    _send(self._runner, {**message, "id": self._request.id})
                elif message["type"] == "succeeded":
                    self._has_succeeded, self._playbook_stays = True, message["stays"]
                elif message["type"] == "lasting_temp":
                    self._lasting_folders.add(message["path"])
                else:
                    self._outcome.add(message)
        return bool(data)

    def _forget_ended_calls(self) -> None:
        poll = select.poll()
        for call in self._calls:
            poll.register(call, select.POLLHUP)
        ended = dict(poll.poll(0))
        # Dropping the last reference closes the socket.
        self._calls = [call for call in self._calls if call.fileno() not in ended]

    def _end_calls(self, release: bool) -> None:
        """An agent kills what a call left running unless it is released; then it hangs up."""
        self._forget_ended_calls()
        for call in self._calls:
            with contextlib.suppress(OSError):
                if release:
                    wire.send(call, {"type": "release"})
                call.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _AGENT_PATIENCE
        for call in self._calls:
            with call, contextlib.suppress(OSError):
                call.settimeout(max(deadline - time.monotonic(), 0.001))
                while call.recv(1 << 16):
                    pass
