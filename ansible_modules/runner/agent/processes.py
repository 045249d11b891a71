# SPDX-License-Identifier: GPL-3.0-or-later
"""Forking, reaping and killing, for step supervisors and agents alike."""

from __future__ import annotations

import contextlib
import gc
import glob
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import abc
from typing import Callable, Iterable

try:
    import ctypes

    _prctl = getattr(ctypes.CDLL(None), "prctl", None)
except (ImportError, OSError):
    _prctl = None

_PR_SET_CHILD_SUBREAPER = 36
_WNOTHREAD = 0x20000000
_STACK_SIZE = 16 << 20
# Since version 4, Linux hands orphans to the main thread, which can wait for its children alone.
CAN_FORK_APART = bool(_prctl) and int(os.uname().release.partition(".")[0]) >= 4
_KILL_PATIENCE = 2.0
_COLLECTION_TYPES = (
    *(abc.Iterable, abc.Iterator, abc.Collection, abc.Mapping, abc.MutableMapping, abc.KeysView),
    *(abc.Sequence, abc.MutableSequence, abc.Set, abc.MutableSet),
)


def fork(body: Callable[[], int], close: Iterable[int] = ()) -> int:
    """Runs `body` in a child, which never returns to the caller, and without `close`."""
    pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        for descriptor in close:
            os.close(descriptor)
        status = body()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(status)


def fork_apart(body: Callable[[], int], close: Iterable[int]) -> int:
    """Forks from another thread, so that `has_orphans` does not count the child."""
    if not CAN_FORK_APART:
        return fork(body, close)
    outcome: queue.SimpleQueue[int | OSError] = queue.SimpleQueue()

    def stand_by() -> None:
        threading.stack_size(0)
        try:
            pid = fork(body, close)
        except OSError as error:
            outcome.put(error)
            return
        outcome.put(pid)
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)

    threading.stack_size(_STACK_SIZE)  # It becomes the child's main stack.
    threading.Thread(target=stand_by).start()
    result = outcome.get()
    if isinstance(result, OSError):
        raise result
    return result


def prepare_to_fork() -> None:
    """Spares each child the copying of the pages that these walks over all objects write to."""
    for abstract in (*_COLLECTION_TYPES, os.PathLike):
        for concrete in (str, bytes, int, bool, float, type(None), list, tuple, dict, set):
            issubclass(concrete, abstract)  # The first answer visits every subclass.
    gc.freeze()


def adopt_orphans() -> None:
    """Keeps daemonised descendants in our tree. Only Linux can; elsewhere they escape."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def signal_pipe(*signals: int) -> int:
    """A descriptor from which the number of each signal that arrives can be read."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in signals:
        signal.signal(number, lambda *_: None)
    return reader


def reap() -> dict[int, int]:
    """The wait status of each child that has ended."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                break
            ended[pid] = status
    return ended


def has_children(flags: int = 0) -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG | flags)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def has_orphans() -> bool:
    return has_children(_WNOTHREAD if CAN_FORK_APART else 0)


def exit_status(wait_status: int) -> int:
    """As a shell gives it."""
    if os.WIFSIGNALED(wait_status):
        return 128 + os.WTERMSIG(wait_status)
    return os.WEXITSTATUS(wait_status)


def write_all(descriptor: int, data: bytes | bytearray) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def kill_descendants() -> None:
    """Repeats until none is left, as a process can fork between the listing and the signal."""
    deadline = time.monotonic() + _KILL_PATIENCE
    may_try_sudo = True
    killed = set()
    while has_children() and time.monotonic() < deadline:
        refused = []
        for pid in _descendants():
            killed.add(pid)
            try:
                os.kill(pid, signal.SIGKILL)
            except PermissionError:
                refused.append(str(pid))
            except ProcessLookupError:
                pass
        if refused and may_try_sudo:
            may_try_sudo = _kill_with_sudo(refused)
        time.sleep(0.002)
    for pid in killed:
        _remove_script_folders(pid)


def _remove_script_folders(pid: int) -> None:
    """What a script has written, its outputs included, may hold secrets."""
    for folder in glob.glob(f"{glob.escape(tempfile.gettempdir())}/clouni-script-{pid}-*"):
        shutil.rmtree(folder, ignore_errors=True)


def _kill_with_sudo(pids: list[str]) -> bool:
    """What `become` started as another user can only be stopped the same way."""
    command = ["sudo", "-n", "kill", "-KILL", *pids]
    try:
        return subprocess.run(command, input=b"", capture_output=True, timeout=1).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _parents():
        children.setdefault(parent, []).append(pid)
    found = children.pop(os.getpid(), [])
    for pid in found:
        found.extend(children.pop(pid, []))
    return found


def _parents() -> Iterable[tuple[int, int]]:
    if not os.path.exists("/proc/self/stat"):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True)
        for line in listing.stdout.splitlines():
            yield int(line.split()[0]), int(line.split()[1])
        return
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            yield int(name), int(stat.read().rpartition(b")")[2].split()[1])
