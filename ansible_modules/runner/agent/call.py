# SPDX-License-Identifier: GPL-3.0-or-later
"""One call on an agent: a module, a command or a file, and whatever it leaves running."""

from __future__ import annotations

import contextlib
import functools
import os
import select
import signal
import socket
from typing import Callable

from . import processes, wire
from .library import Library

_DECLINED = {"type": "declined"}


class _Ended(Exception):
    """The step was cancelled or released while the call was running."""


def serve(step: socket.socket, library: Library) -> int:
    os.setsid()
    processes.adopt_orphans()
    is_released = False
    try:
        request, body = wire.receive(step)
        if request["type"] == "release":
            return 0
        with contextlib.suppress(_Ended):
            wire.send(step, *_answer(step, request, body, library))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies from here on.
        # Staying is what keeps a background process within reach of a cancellation.
        if processes.has_children():
            is_released = wire.receive(step)[0]["type"] == "release"
    except ConnectionError:
        pass
    finally:
        if not is_released:
            processes.kill_descendants()
    return 0


def _answer(
    step: socket.socket, request: wire.Header, body: bytes, library: Library
) -> wire.Message:
    """Declines, before doing anything, what Ansible's own way would do or report better."""
    try:
        if request["type"] == "put":
            descriptor = os.open(
                request["path"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, request["mode"]
            )
            with open(descriptor, "wb") as file:
                file.write(body)
            return {"type": "result", "status": 0, "stdout_size": 0}, b""
        if request["cwd"]:
            os.chdir(request["cwd"])
            os.environ["PWD"] = os.getcwd()
    except OSError:
        return _DECLINED, b""
    if request["type"] == "command":
        return _run(step, functools.partial(_shell, request["command"]), body)
    if not library.can_run(request["payload"]):
        return _DECLINED, b""
    os.environ.update(request["environment"])
    return _run(step, functools.partial(library.run, request["payload"], body), b"")


def _shell(command: str) -> int:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["/bin/sh", "-c", command])


def _run(step: socket.socket, program: Callable[[], int], given: bytes) -> wire.Message:
    (stdin, feed), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()

    def start() -> int:
        os.setsid()
        for target, descriptor in enumerate((stdin, stdout, stderr)):
            os.dup2(descriptor, target)
            os.close(descriptor)
        return program()

    child = processes.fork(start, close=[step.fileno(), feed, out, err])
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    output = {out: bytearray(), err: bytearray()}
    status = processes.exit_status(_communicate(step, child, feed, given, output))
    result = {"type": "result", "status": status, "stdout_size": len(output[out])}
    return result, b"".join(output.values())


def _communicate(
    step: socket.socket, child: int, feed: int, given: bytes, output: dict[int, bytearray]
) -> int:
    """Returns the child's wait status, once it has ended and its output is closed."""
    signals = processes.signal_pipe(signal.SIGCHLD)
    unsent = memoryview(given)
    os.set_blocking(feed, False)
    poll = select.poll()
    poll.register(feed, select.POLLOUT)
    for descriptor in (step.fileno(), signals, *output):
        poll.register(descriptor, select.POLLIN)
    still_open = set(output)
    status = None
    while True:
        # Orphans too: a task may be waiting for one to disappear.
        status = processes.reap().get(child, status)
        if status is not None and not still_open:
            return status
        for descriptor, _ in poll.poll():
            if descriptor == step.fileno():
                raise _Ended
            if descriptor == feed:
                try:
                    unsent = unsent[os.write(feed, unsent) :]
                    goes_on = bool(unsent)
                except BrokenPipeError:
                    goes_on = False
            else:
                data = os.read(descriptor, 1 << 16)
                if descriptor in output:
                    output[descriptor] += data
                goes_on = bool(data)
            if not goes_on:
                poll.unregister(descriptor)
                still_open.discard(descriptor)
                os.close(descriptor)
