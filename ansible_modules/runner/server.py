# SPDX-License-Identifier: GPL-3.0-or-later
"""The protocol loop: hands each request to a supervisor and passes on what it says."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .agent import processes, wire
from .outcome import Request, finished
from .supervisor import Launch, supervise

# Is shown each request that has been handed on, to prepare what later forks can inherit.
Notice = Callable[[Request], None]


class _Supervisor(NamedTuple):
    pid: int
    link: socket.socket

    def wait(self) -> int:
        self.link.close()
        return processes.exit_status(os.waitpid(self.pid, 0)[1])


@dataclass
class _Step:
    id: int
    supervisor: _Supervisor
    received: bytearray = field(default_factory=bytearray)
    has_finished: bool = False


class Server:
    def __init__(
        self, requests: int, events: int, launch: Launch, notice: Notice | None, held: list[int]
    ) -> None:
        """Each supervisor keeps the descriptors in `held` open for as long as it lives."""
        self._requests = requests
        self._events = events
        self._launch = launch
        self._notice = notice
        self._held = held
        self._unread = bytearray()
        self._steps: dict[int, _Step] = {}
        # Forked while the step before runs, so that a chain of steps never waits for a fork.
        self._spare: _Supervisor | None = None
        self._selector = selectors.PollSelector()
        self._selector.register(requests, selectors.EVENT_READ)

    def emit(self, event: dict[str, Any]) -> None:
        self._write(json.dumps(event).encode() + b"\n")

    def serve(self) -> None:
        """Returns when the requests have ended and every step is gone."""
        while self._selector.get_map():
            for key, _ in self._selector.select():
                if key.data:
                    self._relay(key.data)
                else:
                    self._read_requests()
        if self._spare:
            self._spare.wait()

    def _write(self, lines: bytes | bytearray) -> None:
        # If clouni is gone, the end of its requests follows.
        with contextlib.suppress(BrokenPipeError):
            processes.write_all(self._events, lines)

    def _read_requests(self) -> None:
        data = os.read(self._requests, 1 << 16)
        if not data:
            self._selector.unregister(self._requests)
            for step in self._steps.values():
                _cancel(step)
        self._unread += data
        *lines, self._unread = self._unread.split(b"\n")
        for line in filter(bytearray.strip, lines):
            try:
                self._handle(json.loads(line))
            except (ValueError, KeyError, TypeError) as error:
                # The line itself may hold secrets.
                print(f"ignored a malformed request: {error!r:.80}", file=sys.stderr, flush=True)
        if self._steps and data and not self._spare:
            with contextlib.suppress(OSError):
                self._spare = self._fork_supervisor()

    def _handle(self, message: dict[str, Any]) -> None:
        if message["type"] == "run":
            self._start(Request.parse(message))
        elif message["type"] != "cancel":
            raise ValueError(f"unknown type {message['type']}")
        elif step := self._steps.get(message["id"]):
            _cancel(step)

    def _start(self, request: Request) -> None:
        try:
            supervisor = self._take_spare() or self._fork_supervisor()
        except OSError as error:
            self.emit(finished(request.id, 1, f"cannot start the step: {error}"))
            return
        with contextlib.suppress(OSError):  # Its death is reported when its link ends.
            wire.send(supervisor.link, vars(request))
        self._steps[request.id] = step = _Step(request.id, supervisor)
        self._selector.register(supervisor.link, selectors.EVENT_READ, step)
        if self._notice:
            self._notice(request)

    def _take_spare(self) -> _Supervisor | None:
        spare, self._spare = self._spare, None
        if spare and os.waitpid(spare.pid, os.WNOHANG)[0]:
            spare.link.close()
            return None
        return spare

    def _fork_supervisor(self) -> _Supervisor:
        ours, theirs = socket.socketpair()
        links = [ours, *(step.supervisor.link for step in self._steps.values())]
        with theirs:
            pid = processes.fork(
                lambda: supervise(theirs, self._launch, self._held),
                close=[self._requests, self._events, *(link.fileno() for link in links)],
            )
        return _Supervisor(pid, ours)

    def _relay(self, step: _Step) -> None:
        data = _receive(step.supervisor.link)
        step.received += data
        if b"\n" in data:
            lines, newline, step.received = step.received.rpartition(b"\n")
            step.has_finished = lines.startswith(b'{"type": "finished"', lines.rfind(b"\n") + 1)
            self._write(lines + newline)
        if data:
            return
        self._selector.unregister(step.supervisor.link)
        if self._steps.get(step.id) is step:
            del self._steps[step.id]
        status = step.supervisor.wait()
        if not step.has_finished:
            self.emit(finished(step.id, status or 1, "the step's supervisor died"))


def _receive(link: socket.socket) -> bytes:
    try:
        return link.recv(1 << 18)
    except ConnectionError:  # The supervisor died with its request unread.
        return b""


def _cancel(step: _Step) -> None:
    """The supervisor sees the same end of input as when the runner dies."""
    with contextlib.suppress(OSError):
        step.supervisor.link.shutdown(socket.SHUT_WR)
