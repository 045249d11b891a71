# SPDX-License-Identifier: GPL-3.0-or-later
"""Messages between steps, the broker and agents: a JSON header and a body of bytes."""

from __future__ import annotations

import array
import json
import socket
import struct
from typing import Any, Dict, Tuple

Header = Dict[str, Any]
Message = Tuple[Header, bytes]

# Login scripts may print anything before an agent starts.
GREETING = b"\0clouni-agent\0"
_SIZES = struct.Struct("!II")


def pack(header: Header, body: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    return _SIZES.pack(len(text), len(body)) + text + body


def take(buffer: bytearray) -> Message | None:
    """Removes the first message from `buffer`, if all of it is there."""
    if len(buffer) < _SIZES.size:
        return None
    header_size, body_size = _SIZES.unpack_from(buffer)
    start = _SIZES.size + header_size
    if len(buffer) < start + body_size:
        return None
    message = json.loads(buffer[_SIZES.size : start]), bytes(buffer[start : start + body_size])
    del buffer[: start + body_size]
    return message


def send(peer: socket.socket, header: Header, body: bytes = b"") -> None:
    peer.sendall(pack(header, body))


def receive(peer: socket.socket) -> Message:
    """Reads exactly one message. Raises `ConnectionError` if the peer hangs up first."""
    header_size, body_size = _SIZES.unpack(_read(peer, _SIZES.size))
    return json.loads(_read(peer, header_size)), _read(peer, body_size)


def send_socket(peer: socket.socket, given: socket.socket) -> None:
    rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [given.fileno()])
    peer.sendmsg([b"."], [rights])


def receive_socket(peer: socket.socket) -> socket.socket:
    descriptors = array.array("i")
    _, rights, _, _ = peer.recvmsg(1, socket.CMSG_LEN(descriptors.itemsize))
    if not rights:
        raise ConnectionResetError("the peer hung up")
    descriptors.frombytes(rights[0][2])
    return socket.socket(fileno=descriptors[0])


def _read(peer: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        chunk = peer.recv(min(size - len(data), 1 << 20))
        if not chunk:
            raise ConnectionResetError("the peer hung up")
        data += chunk
    return bytes(data)
