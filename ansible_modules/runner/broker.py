# SPDX-License-Identifier: GPL-3.0-or-later
"""The process that keeps agents between steps, and relays each call to one of them.

It is no step's descendant, so cancelling a step leaves the agents to the others.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import itertools
import marshal
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from .agent import processes, wire
from .agent.streams import Loop, Stream
from .payload_cache import PayloadCache, read_payload

BOOTSTRAP = "import sys;i=sys.stdin.buffer;exec(i.read(int(i.readline())))"
LOCAL_ROUTE = "local"
_AGENT_MODULES = (
    *("processes", "wire", "streams", "surroundings", "chores", "snapshot"),
    *("library", "amazon", "azure", "gcp", "kubernetes", "openstack", "call", "root"),
)
# A host without Python may get one from the very next task.
_RETRY_AFTER = 5.0
_SSH_ERROR = 255
# Each costs an `ssh` process and two descriptors, of which there may be only 1024.
_MOST_AGENTS = 256
_LONGEST_SOCKET_FOLDER = 70


class Target(NamedTuple):
    """Which agent a call needs, and how to start it."""

    route: str  # The host, login and become user.
    host: str | None
    interpreter: str | None  # None if any will do.
    sdk: str  # The cloud whose SDK it keeps loaded, if any.
    command: list[str]


def local_target(interpreter: str, sdk: str) -> Target:
    command = ["/bin/sh", "-c", shlex.join(["exec", interpreter, "-c", BOOTSTRAP])]
    return Target(LOCAL_ROUTE, None, interpreter, sdk, command)


class Handle(NamedTuple):
    folder: str
    address: str
    cache: PayloadCache
    pid: int
    lifeline: int  # The broker ends when every copy of this is closed.

    def stop(self) -> None:
        os.close(self.lifeline)
        os.waitpid(self.pid, 0)


def start(preload: list[str], close: list[int]) -> Handle:
    parent = tempfile.gettempdir()
    parent = parent if len(os.fsencode(parent)) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    folder = tempfile.mkdtemp(prefix="clouni-runner-", dir=parent)
    address = os.path.join(folder, "broker")
    cache = PayloadCache(fallback=folder)
    alive, lifeline = os.pipe()

    def serve() -> int:
        os.setsid()
        os.chdir(folder)
        try:
            _Broker(cache).serve(listener, alive, preload)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        return 0

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        pid = processes.fork(serve, close=[*close, lifeline])
    os.close(alive)
    return Handle(folder, address, cache, pid, lifeline)


@functools.cache
def _agent_program() -> bytes:
    def source(name: str) -> str:
        with open(os.path.join(os.path.dirname(__file__), "agent", f"{name}.py"), "rb") as file:
            return file.read().decode()

    sources = [(name, source(name)) for name in _AGENT_MODULES]
    program = f"{source('bootstrap')}\nstart({sources!r})\n".encode()
    return b"%d\n%s" % (len(program), program)


class _Call:
    def __init__(self, broker: _Broker, number: int, descriptor: int) -> None:
        self.number = number
        self.stream = broker.loop.add(Stream(descriptor, descriptor, self._receive))
        self.request: wire.Header = {}
        self.agent: _Agent | None = None
        self._broker = broker
        self._unread = bytearray()

    def _receive(self, data: bytes) -> None:
        if self.agent:
            self.agent.relay(self, data)
            return
        self._unread += data
        if message := wire.take(self._unread):
            self.request = message[0]
            self._broker.dispatch(self)
        elif not data:
            self.stream.close()

    def refuse(self, reason: wire.Header) -> None:
        self.stream.send(wire.pack(reason))
        self.stream.close_when_sent()


class _Agent:
    def __init__(self, broker: _Broker, target: Target) -> None:
        self.target = target
        self.executable: str | None = None
        self.failure: wire.Header | None = None
        self.usable_until = float("inf")
        self._broker = broker
        self._calls: dict[int, _Call] = {}
        self._unread = bytearray()
        self._has_greeted = False
        self._has_answered = False
        self._takes_bytecode = False
        self._sent: set[str] = set()
        self._first_payload = broker.cache.any_builtin() if target.route == LOCAL_ROUTE else None
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                target.command, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=self._stderr
            )
        descriptor = ours.detach()
        self._link = broker.loop.add(Stream(descriptor, descriptor, self._receive))
        self._link.send(_agent_program())

    def serves(self, target: Target) -> bool:
        return (
            (self.target.route, self.target.sdk) == (target.route, target.sdk)
            and target.interpreter in (self.target.interpreter, self.executable, self._any())
            and time.monotonic() < self.usable_until
        )

    def _any(self) -> str | None:
        """One interpreter's absence says nothing about the others."""
        return self.target.interpreter if self.failure else None

    def take(self, call: _Call) -> None:
        if self.failure:
            call.refuse(self.failure)
            return
        call.agent = self
        self._calls[call.number] = call
        if self.executable is not None:
            self._open(call)

    def relay(self, call: _Call, data: bytes) -> None:
        if self.executable is not None:
            self._send({"type": "data" if data else "end", "call": call.number}, data)
        else:  # A step says nothing before the agent is ready, unless it gives up.
            self._calls.pop(call.number).stream.close()

    def retire(self) -> None:
        """Takes no more calls, and ends with the last of those it has."""
        self.usable_until = 0
        if not self._calls:
            self._link.end_output()

    def stop(self) -> None:
        """A running agent ends by itself when the broker does, but `ssh` may be connecting."""
        if self.executable is None or self.target.host:
            with contextlib.suppress(OSError):
                self._process.terminate()

    def _send(self, header: wire.Header, body: bytes = b"") -> None:
        self._link.send(wire.pack(header, body))

    def _open(self, call: _Call) -> None:
        self._send_payload(call.request["payload"])
        self._send({"type": "open", "call": call.number})

    def _send_payload(self, path: str | None) -> None:
        if path is None or path in self._sent:
            return
        try:
            payload = read_payload(path)
        except (OSError, EOFError, ValueError):
            return  # The agent declines a module that it lacks.
        if self._takes_bytecode:
            code = self._broker.cache.read_code(set(payload.code_keys) - self._sent)
            self._send({"type": "code"}, marshal.dumps(code))
        self._send({"type": "payload", "name": path, "wrapper": payload.wrapper}, payload.archive)
        self._sent.update(payload.code_keys, [path])

    def _receive(self, data: bytes) -> None:
        if not data:
            self._ended()
            return
        self._unread += data
        if not self._has_greeted and wire.GREETING in self._unread:
            self._has_greeted = True
            self._unread = self._unread.partition(wire.GREETING)[2]
        while self._has_greeted and (message := wire.take(self._unread)):
            self._handle(*message)

    def _handle(self, header: wire.Header, body: bytes) -> None:
        if header["type"] == "hello":
            self._started(header)
        elif header["type"] == "data":
            self._has_answered = True
            self._calls[header["call"]].stream.send(body)
        else:
            call = self._calls.pop(header["call"])
            if header["type"] == "stale" or not self.usable_until:
                self.retire()
            if header["type"] == "stale" and call.stream.is_reading:
                self._broker.dispatch(call)
            else:
                call.stream.close_when_sent()

    def _started(self, hello: wire.Header) -> None:
        self.executable = hello["executable"]
        self._takes_bytecode = hello["bytecode"] == importlib.util.MAGIC_NUMBER.hex()
        if self.target.sdk:
            self._send({"type": self.target.sdk})
        self._send_payload(self._first_payload)
        for call in self._calls.values():
            self._open(call)

    def _ended(self) -> None:
        self._link.close()
        self.usable_until = 0
        if self._calls and not self._has_answered:
            self._failed_to_start()
        for call in self._calls.values():
            if self.failure:
                call.refuse(self.failure)
            else:
                call.stream.close_when_sent()
        self._calls.clear()
        self._stderr.close()

    def _failed_to_start(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)
        if self.target.host and self._process.returncode == _SSH_ERROR:
            self._stderr.seek(0)
            reason = self._stderr.read().decode(errors="replace").rstrip()
            self.failure = {"type": "unreachable", "reason": reason}
        else:
            self.failure = {"type": "unavailable"}
            self.usable_until = time.monotonic() + _RETRY_AFTER


class _Broker:
    def __init__(self, cache: PayloadCache) -> None:
        self.cache = cache
        self.loop = Loop()
        self._agents: list[_Agent] = []

    def serve(self, listener: socket.socket, alive: int, preload: list[str]) -> None:
        for sdk in preload or [""]:  # A cloud's operations mostly run elsewhere.
            self._agents.append(_Agent(self, local_target(sys.executable, sdk)))
        numbers = itertools.count()
        while alive not in (readable := self.loop.turn(listener.fileno(), alive)):
            if readable:
                _Call(self, next(numbers), listener.accept()[0].detach())
        for agent in self._agents:
            agent.stop()

    def dispatch(self, call: _Call) -> None:
        if call.request["type"] == "reset":
            for agent in self._agents:
                if agent.target.host == call.request["host"]:
                    agent.retire()
            call.refuse({"type": "done"})
            return
        target = Target(*call.request["target"])
        self._agents = [agent for agent in self._agents if time.monotonic() < agent.usable_until]
        chosen = next((agent for agent in self._agents if agent.serves(target)), None)
        if chosen is None:
            try:
                chosen = _Agent(self, target)
            except OSError:
                call.refuse({"type": "unavailable"})
                return
        else:
            self._agents.remove(chosen)
        self._agents.append(chosen)
        chosen.take(call)
        if len(self._agents) > _MOST_AGENTS:
            self._agents.pop(0).retire()  # The one that was used longest ago.
