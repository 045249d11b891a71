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
from typing import Any

from .agent import processes, wire
from .outcome import Request, finished
from .supervisor import Launch, supervise

# Is shown each request that has been handed on, to prepare what later forks can inherit.
Notice = Callable[[Request], None]


@dataclass(eq=False)
class _Supervisor:
    pid: int
    link: socket.socket
    step: int | None = None
    is_leaving: bool = False
    received: bytearray = field(default_factory=bytearray)

    def dismiss(self) -> None:
        """It sees the same end of input as when the runner dies, and cancels its step."""
        self.is_leaving = True
        with contextlib.suppress(OSError):
            self.link.shutdown(socket.SHUT_WR)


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
        self._supervisors: list[_Supervisor] = []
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

    def _write(self, lines: bytes | bytearray) -> None:
        # If clouni is gone, the end of its requests follows.
        with contextlib.suppress(BrokenPipeError):
            processes.write_all(self._events, lines)

    def _read_requests(self) -> None:
        data = os.read(self._requests, 1 << 16)
        if not data:
            self._selector.unregister(self._requests)
            for supervisor in self._supervisors:
                supervisor.dismiss()
        self._unread += data
        *lines, self._unread = self._unread.split(b"\n")
        for line in filter(bytearray.strip, lines):
            try:
                self._handle(json.loads(line))
            except (ValueError, KeyError, TypeError) as error:
                # The line itself may hold secrets.
                print(f"ignored a malformed request: {error!r:.80}", file=sys.stderr, flush=True)
        # A spare is forked while the step before runs, so that a chain never waits for a fork.
        if data and self._supervisors and not self._idle():
            with contextlib.suppress(OSError):
                self._fork_supervisor()

    def _handle(self, message: dict[str, Any]) -> None:
        if message["type"] == "run":
            self._start(Request.parse(message))
        elif message["type"] != "cancel":
            raise ValueError(f"unknown type {message['type']}")
        else:
            for supervisor in self._supervisors:
                if supervisor.step == message["id"]:
                    supervisor.dismiss()

    def _start(self, request: Request) -> None:
        try:
            supervisor = self._idle() or self._fork_supervisor()
        except OSError as error:
            self.emit(finished(request.id, 1, f"cannot start the step: {error}"))
            return
        with contextlib.suppress(OSError):  # Its death is reported when its link ends.
            wire.send(supervisor.link, vars(request))
        supervisor.step = request.id
        if self._notice:
            self._notice(request)

    def _idle(self) -> _Supervisor | None:
        """The one that has waited longest, as the latest may still be tidying up."""
        free = (each for each in self._supervisors if each.step is None and not each.is_leaving)
        return next(free, None)

    def _fork_supervisor(self) -> _Supervisor:
        ours, theirs = socket.socketpair()
        links = [ours, *(supervisor.link for supervisor in self._supervisors)]
        with theirs:
            pid = processes.fork(
                lambda: supervise(theirs, self._launch, self._held),
                close=[self._requests, self._events, *(link.fileno() for link in links)],
            )
        supervisor = _Supervisor(pid, ours)
        self._supervisors.append(supervisor)
        self._selector.register(ours, selectors.EVENT_READ, supervisor)
        return supervisor

    def _relay(self, supervisor: _Supervisor) -> None:
        data = _receive(supervisor.link)
        supervisor.received += data
        while message := wire.take(supervisor.received):
            about, event = message
            self._write(event)
            if about.get("is_last"):
                supervisor.step = None
                supervisor.is_leaving |= not about["stays"]
                self._supervisors.remove(supervisor)
                self._supervisors.append(supervisor)
        if data:
            return
        self._supervisors.remove(supervisor)
        self._selector.unregister(supervisor.link)
        supervisor.link.close()
        status = processes.exit_status(os.waitpid(supervisor.pid, 0)[1])
        if supervisor.step is not None:
            self.emit(finished(supervisor.step, status or 1, "the step's supervisor died"))


def _receive(link: socket.socket) -> bytes:
    try:
        return link.recv(1 << 18)
    except ConnectionError:  # The supervisor died with its request unread.
        return b""
