# SPDX-License-Identifier: GPL-3.0-or-later
"""An agent's long-lived process: it keeps code loaded and forks for each call."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import socket
import sys

from . import amazon, call, processes, wire
from .library import Library
from .openstack import OpenStack
from .streams import Loop, Stream
from .surroundings import Surroundings


def main() -> None:
    root = _Root()
    while root.link.is_reading:
        root.loop.turn()
        processes.reap()
    # Each call sees its socket close, and kills what was not released.
    os._exit(0)


class _Root:
    def __init__(self) -> None:
        self.loop = Loop()
        self.link = self.loop.add(Stream(os.dup(0), os.dup(1), self._receive))
        with open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), 0)
            os.dup2(nothing.fileno(), 1)
        self._unread = bytearray()
        self._calls: dict[int, Stream] = {}
        self._library = Library()
        self._surroundings = Surroundings()
        hello = {
            "type": "hello",
            "executable": sys.executable,
            "bytecode": importlib.util.MAGIC_NUMBER.hex(),
        }
        self.link.send(wire.GREETING + wire.pack(hello))

    def _receive(self, data: bytes) -> None:
        self._unread += data
        while message := wire.take(self._unread):
            self._handle(*message)

    def _handle(self, header: wire.Header, body: bytes) -> None:
        kind = header["type"]
        if kind == "code":
            self._library.add_code(body)
        elif kind == "payload":
            self._library.add_payload(header["name"], header["wrapper"], body)
        elif kind == "openstack":
            # Without the SDK, each module says so itself.
            with contextlib.suppress(Exception):
                self._library.before_module = OpenStack(self.loop.descriptors()).attach
        elif kind == "amazon":
            with contextlib.suppress(Exception):
                amazon.load()
        elif kind == "open":
            self._open(header["call"])
        elif stream := self._calls.get(header["call"]):
            if kind == "data":
                stream.send(body)
            else:
                stream.end_output()

    def _open(self, number: int) -> None:
        if self._surroundings.have_changed():
            self.link.send(wire.pack({"type": "stale", "call": number}))
            return
        ours, theirs = socket.socketpair()
        descriptor = ours.detach()
        relay = functools.partial(self._relay, number)
        self._calls[number] = self.loop.add(Stream(descriptor, descriptor, relay))
        relay(wire.pack({"type": "ready"}))
        with theirs:
            processes.fork(lambda: call.serve(theirs, self._library), self.loop.descriptors())

    def _relay(self, number: int, data: bytes) -> None:
        self.link.send(wire.pack({"type": "data" if data else "end", "call": number}, data))
        if not data:
            self._calls.pop(number).close()
