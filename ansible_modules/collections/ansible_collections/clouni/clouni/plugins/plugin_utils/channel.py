# SPDX-License-Identifier: GPL-3.0-or-later
"""The socket between a playbook's processes and the step's supervisor."""

from __future__ import annotations

import functools
import json
import multiprocessing
import os
import socket
from typing import Any

DESCRIPTOR_VARIABLE = "CLOUNI_STEP_FD"


class Channel:
    """Receives the step's secrets once, then carries JSON lines the other way."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        # Ansible's forked workers write too.
        self._lock = multiprocessing.get_context("fork").Lock()
        with self._socket.makefile("rb") as reader:
            self.secrets: dict[str, Any] = json.loads(reader.readline())

    def send(self, kind: str, **fields: object) -> None:
        line = json.dumps({"type": kind, **fields}).encode() + b"\n"
        with self._lock:
            self._socket.sendall(line)

    def share(self, call: socket.socket) -> None:
        """Gives the supervisor a copy of an agent call's socket, to cancel or release it."""
        with self._lock:
            socket.send_fds(self._socket, [b"\n"], [call.fileno()])


@functools.cache
def current() -> Channel | None:
    """The channel, or None when the playbook is run by hand."""
    descriptor = os.environ.pop(DESCRIPTOR_VARIABLE, None)
    return None if descriptor is None else Channel(int(descriptor))


def required() -> Channel:
    channel = current()
    assert channel, "the warm mode always runs under a supervisor"
    return channel
