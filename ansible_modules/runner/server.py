# SPDX-License-Identifier: GPL-3.0-or-later
"""The protocol loop: forks a supervisor for each request and passes on what it says."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import socket
import sys
from dataclasses import dataclass, field
from typing import Any

from .agent import processes
from .outcome import Request, finished
from .supervisor import Launch, supervise


@dataclass
class _Step:
    id: int
    supervisor: int
    link: socket.socket
    received: bytearray = field(default_factory=bytearray)
    has_finished: bool = False


class Server:
    def __init__(self, requests: int, events: int, launch: Launch, held: list[int]) -> None:
        """Each supervisor keeps the descriptors in `held` open for as long as it lives."""
        self._requests = requests
        self._events = events
        self._launch = launch
        self._held = held
        self._unread = bytearray()
        self._steps: dict[int, _Step] = {}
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

    def _handle(self, message: dict[str, Any]) -> None:
        if message["type"] == "run":
            self._start(Request.parse(message))
        elif message["type"] != "cancel":
            raise ValueError(f"unknown type {message['type']}")
        elif step := self._steps.get(message["id"]):
            _cancel(step)

    def _start(self, request: Request) -> None:
        try:
            ours, theirs = socket.socketpair()
            links = [ours, *(step.link for step in self._steps.values())]
            with theirs:
                pid = processes.fork(
                    lambda: supervise(request, theirs, self._launch, self._held),
                    close=[self._requests, self._events, *(link.fileno() for link in links)],
                )
        except OSError as error:
            self.emit(finished(request.id, 1, f"cannot start the step: {error}"))
            return
        self._steps[request.id] = step = _Step(request.id, pid, ours)
        self._selector.register(ours, selectors.EVENT_READ, step)

    def _relay(self, step: _Step) -> None:
        data = step.link.recv(1 << 18)
        step.received += data
        if b"\n" in data:
            lines, newline, step.received = step.received.rpartition(b"\n")
            step.has_finished = lines.startswith(b'{"type": "finished"', lines.rfind(b"\n") + 1)
            self._write(lines + newline)
        if data:
            return
        self._selector.unregister(step.link)
        step.link.close()
        if self._steps.get(step.id) is step:
            del self._steps[step.id]
        status = processes.exit_status(os.waitpid(step.supervisor, 0)[1])
        if not step.has_finished:
            self.emit(finished(step.id, status or 1, "the step's supervisor died"))


def _cancel(step: _Step) -> None:
    """The supervisor sees the same end of input as when the runner dies."""
    with contextlib.suppress(OSError):
        step.link.shutdown(socket.SHUT_WR)
