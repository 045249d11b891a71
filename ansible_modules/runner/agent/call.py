# SPDX-License-Identifier: GPL-3.0-or-later
"""A keeper of calls on an agent: modules, commands and files, and what they leave running."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket

from . import chores, processes, wire
from .library import Library

_DECLINED = {"type": "declined"}


class _Ended(Exception):
    """The step was cancelled or released while the call was running."""


class _Child:
    """A fork that runs the modules that leave no trace, until it becomes another or a command."""

    def __init__(self, library: Library, close: list[int]) -> None:
        (stdin, self.stdin), (self.stdout, stdout), (self.stderr, stderr) = (
            os.pipe() for _ in range(3)
        )
        self.orders, theirs = socket.socketpair()
        self.has_ended = False
        ours = [self.orders.fileno(), self.stdin, self.stdout, self.stderr]
        with theirs:
            self.pid = processes.fork_apart(
                lambda: _obey(theirs, (stdin, stdout, stderr), library), close=[*close, *ours]
            )
        for descriptor in (stdin, stdout, stderr):
            os.close(descriptor)


def _stays(request: wire.Header) -> bool:
    return processes.CAN_FORK_APART and bool(request.get("leaves_no_trace"))


def _obey(orders: socket.socket, streams: tuple[int, int, int], library: Library) -> int:
    os.setsid()
    os.close(signal.set_wakeup_fd(-1))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for target in (1, 2):
        _move(streams[target], target)
    try:
        request, body = wire.receive(orders)
        while _stays(request):
            status, is_back = _run_and_return(request, body, library)
            if status or not is_back or processes.has_children():
                return status
            orders.sendall(b".")
            library.forget_run()
            request, body = wire.receive(orders)
    except ConnectionError:
        return 0
    orders.close()
    _move(streams[0], 0)
    return _carry_out(request, body, library)


def _move(descriptor: int, target: int) -> None:
    os.dup2(descriptor, target)
    os.close(descriptor)


def _run_and_return(request: wire.Header, body: bytes, library: Library) -> tuple[int, bool]:
    """A `become` user may have been started in a folder that it cannot enter again."""
    try:
        start = os.getcwd()
    except OSError:
        start = ""
    status = _carry_out(request, body, library)
    try:
        os.chdir(start)
    except OSError:
        return status, False
    return status, True


def _carry_out(request: wire.Header, invocation: bytes, library: Library) -> int:
    if request["cwd"]:
        os.chdir(request["cwd"])
        os.environ["PWD"] = os.getcwd()
    if request["type"] == "command":
        return _shell(request["command"])
    os.environ.update(request["environment"])
    return library.run(request["payload"], invocation)


def _shell(command: str) -> int:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["/bin/sh", "-c", command])


def keep(root: socket.socket, library: Library) -> int:
    """Serves the calls that `root` hands over, one at a time, until one leaves a process behind."""
    os.setsid()
    processes.adopt_orphans()
    signals = processes.signal_pipe(signal.SIGCHLD)
    child = _Child(library, close=[root.fileno(), signals])
    with contextlib.suppress(ConnectionError):
        while True:
            with wire.receive_socket(root) as step:
                if not processes.has_children():  # It was killed while it waited.
                    child = _Child(library, close=[root.fileno(), signals, step.fileno()])
                if not _serve(step, child, signals, library):
                    return 0
                root.sendall(b".")
            if child.has_ended:
                child = _Child(library, close=[root.fileno(), signals])
    child.orders.close()
    with contextlib.suppress(ChildProcessError):
        os.waitpid(child.pid, 0)
    return 0


def _serve(step: socket.socket, child: _Child, signals: int, library: Library) -> bool:
    """Returns whether the call came to its end and left nothing behind."""
    with contextlib.suppress(ConnectionError):
        request, body = wire.receive(step)
        answer = _answer_alone(request, body, library)
        with contextlib.suppress(_Ended):
            wire.send(step, *(answer or _run(step, child, signals, request, body)))
            if answer or not processes.has_orphans():
                return True
        child.orders.close()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies from here on.
        # Staying is what keeps a background process within reach of a cancellation.
        if wire.receive(step)[0]["type"] == "release":
            return False
    processes.kill_descendants()
    return False


def _answer_alone(request: wire.Header, body: bytes, library: Library) -> wire.Message | None:
    """Declines, before doing anything, what Ansible's own way would do or report better."""
    if request["type"] == "put":
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        try:
            with open(os.open(request["path"], flags, request["mode"]), "wb") as file:
                file.write(body)
        except OSError:
            return _DECLINED, b""
        return _success(b"")
    if request.get("is_chore") and (output := chores.do(request["command"])) is not None:
        return _success(output)
    if request["type"] == "release":
        return _DECLINED, b""
    if request["cwd"] and not os.path.isdir(os.path.join(request["cwd"], ".")):
        return _DECLINED, b""
    if request["type"] == "module" and not library.can_run(request["payload"]):
        return _DECLINED, b""
    return None


def _success(output: bytes) -> wire.Message:
    return {"type": "result", "status": 0, "stdout_size": len(output)}, output


def _run(
    step: socket.socket, child: _Child, signals: int, request: wire.Header, body: bytes
) -> wire.Message:
    invocation, given = (body, b"") if request["type"] == "module" else (b"", body)
    wire.send(child.orders, request, invocation)
    output = {child.stdout: bytearray(), child.stderr: bytearray()}
    status = _communicate(step, child, signals, None if _stays(request) else given, output)
    result = {"type": "result", "status": status, "stdout_size": len(output[child.stdout])}
    return result, b"".join(output.values())


def _communicate(
    step: socket.socket,
    child: _Child,
    signals: int,
    given: bytes | None,
    output: dict[int, bytearray],
) -> int:
    """Returns the exit status, once the child is done and all of its output is read."""
    feed = child.stdin
    unsent = memoryview(given or b"")
    os.set_blocking(feed, False)
    poll = select.poll()
    if given is None:
        poll.register(child.orders, select.POLLIN)
    else:
        poll.register(feed, select.POLLOUT)
    for descriptor in (step.fileno(), signals, *output):
        poll.register(descriptor, select.POLLIN)
    still_open = {feed, *output}
    status = None
    while True:
        # Orphans too: a task may be waiting for one to disappear.
        status = processes.reap().get(child.pid, status)
        if status is not None and still_open <= {feed}:
            for descriptor in still_open:
                os.close(descriptor)
            child.orders.close()
            child.has_ended = True
            return processes.exit_status(status)
        for descriptor, _ in poll.poll():
            if descriptor == step.fileno():
                raise _Ended
            if descriptor == child.orders.fileno():
                if child.orders.recv(1):
                    _drain(output)
                    return 0
                poll.unregister(descriptor)
                continue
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


def _drain(output: dict[int, bytearray]) -> None:
    """A child that stays keeps its pipes open, but has written all that it had to say."""
    for descriptor, text in output.items():
        os.set_blocking(descriptor, False)
        with contextlib.suppress(BlockingIOError):
            while data := os.read(descriptor, 1 << 16):
                text += data
