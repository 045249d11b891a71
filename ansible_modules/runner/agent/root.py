# SPDX-License-Identifier: GPL-3.0-or-later
"""An agent's long-lived process: it keeps code loaded and hands each call to a fork."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import socket
import sys

from . import amazon, azure, call, gcp, kubernetes, processes, wire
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
        self._keepers: list[_Keeper] = []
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
        if "call" not in header:  # Code is about to be loaded, which these forks would lack.
            for keeper in self._keepers:
                keeper.link.close()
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
        elif kind == "azure":
            with contextlib.suppress(Exception):
                azure.load()
        elif kind == "gcp":
            with contextlib.suppress(Exception):
                gcp.load()
        elif kind == "kubernetes":
            with contextlib.suppress(Exception):
                self._library.before_module = kubernetes.load()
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
            if not any(keeper.take(theirs) for keeper in self._keepers):
                self._keepers = [keeper for keeper in self._keepers if keeper.link.is_open]
                self._keepers.append(_Keeper(self.loop, self._library, theirs))

    def _relay(self, number: int, data: bytes) -> None:
        self.link.send(wire.pack({"type": "data" if data else "end", "call": number}, data))
        if not data:
            self._calls.pop(number).close()


class _Keeper:
    """A process that watches over one call at a time, and has the next one's fork ready."""

    def __init__(self, loop: Loop, library: Library, first: socket.socket) -> None:
        ours, theirs = socket.socketpair()
        descriptor = ours.detach()
        self.link = loop.add(Stream(descriptor, descriptor, self._receive))
        self._is_idle = True
        self.take(first)
        with theirs:
            unrelated = [*loop.descriptors(), first.fileno()]
            processes.fork(lambda: call.keep(theirs, library), unrelated)

    def take(self, step: socket.socket) -> bool:
        if not self._is_idle or not self.link.is_open:
            return False
        self._is_idle = False
        try:
            with socket.socket(fileno=os.dup(self.link.writer)) as link:
                wire.send_socket(link, step)
        except OSError:  # It has just been killed.
            return False
        return True

    def _receive(self, data: bytes) -> None:
        self._is_idle = True
        if not data:
            self.link.close()
