# SPDX-License-Identifier: GPL-3.0-or-later
"""Non-blocking streams on one thread, so that no slow reader holds up another call."""

from __future__ import annotations

import contextlib
import os
import select
import socket
from typing import Callable


class Stream:
    """Owns its descriptors. `on_data` gets each chunk, then `b""` once at the end of input."""

    def __init__(self, reader: int, writer: int, on_data: Callable[[bytes], None]) -> None:
        self.reader = reader
        self.writer = writer
        self.on_data = on_data
        self.is_open = True
        self.is_reading = True
        self.unsent = bytearray()
        self._when_sent: Callable[[], None] | None = None
        os.set_blocking(reader, False)
        os.set_blocking(writer, False)

    def send(self, data: bytes) -> None:
        if self.is_open:
            self.unsent += data
            self.flush()

    def end_output(self) -> None:
        """Lets a socket's peer read the end of input, after what is still unsent."""
        self._when_sent = self._shut_down
        self.flush()

    def close_when_sent(self) -> None:
        self._when_sent = self.close
        self.flush()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            for descriptor in {self.reader, self.writer}:
                os.close(descriptor)

    def flush(self) -> None:
        if not self.is_open:
            return
        try:
            while self.unsent:
                del self.unsent[: os.write(self.writer, self.unsent)]
        except BlockingIOError:
            return
        except OSError:  # The peer is gone, which reading will report.
            self.unsent.clear()
        action, self._when_sent = self._when_sent, None
        if action:
            action()

    def read(self) -> None:
        try:
            data = os.read(self.reader, 1 << 18)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.is_reading = bool(data)
        self.on_data(data)

    def _shut_down(self) -> None:
        borrowed = socket.socket(fileno=self.writer)
        with contextlib.suppress(OSError):
            borrowed.shutdown(socket.SHUT_WR)
        borrowed.detach()


class Loop:
    def __init__(self) -> None:
        self._streams: list[Stream] = []

    def add(self, stream: Stream) -> Stream:
        self._streams.append(stream)
        return stream

    def descriptors(self) -> set[int]:
        streams = (stream for stream in self._streams if stream.is_open)
        return {descriptor for stream in streams for descriptor in (stream.reader, stream.writer)}

    def turn(self, *others: int) -> set[int]:
        """Waits for something to do and does it. Returns those of `others` that can be read."""
        self._streams = [stream for stream in self._streams if stream.is_open]
        wanted = dict.fromkeys(others, select.POLLIN)
        for stream in self._streams:
            if stream.is_reading:
                wanted[stream.reader] = select.POLLIN
            if stream.unsent:
                wanted[stream.writer] = wanted.get(stream.writer, 0) | select.POLLOUT
        poll = select.poll()
        for descriptor, events in wanted.items():
            poll.register(descriptor, events)
        ready = dict(poll.poll())
        for stream in self._streams[:]:
            if stream.unsent and stream.writer in ready:
                stream.flush()
            if stream.is_open and stream.is_reading and stream.reader in ready:
                stream.read()
        return ready.keys() & set(others)
