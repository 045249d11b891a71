# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets threads take turns in Ansible's code, which is not written for several at once.

A thread gives up its turn only to wait for a host, or, as the strategy, for a result.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

_turn = threading.Lock()
_thread = threading.local()


def take() -> None:
    if not getattr(_thread, "has_turn", False):
        _turn.acquire()
        _thread.has_turn = True


def give() -> bool:
    """Returns whether this thread had the turn."""
    had_turn, _thread.has_turn = getattr(_thread, "has_turn", False), False
    if had_turn:
        _turn.release()
    return had_turn


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    had_turn = give()
    try:
        yield
    finally:
        if had_turn:
            take()
