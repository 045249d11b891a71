# SPDX-License-Identifier: GPL-3.0-or-later
"""A step's log: Ansible's console output, without colour or secrets."""

from __future__ import annotations

import json
import os
import re

from .agent.processes import write_all

_MASK = b"********"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_TAIL_SIZE = 1 << 14
# Shorter lines of a secret, such as `}`, would mask half of the log.
_SHORTEST_MASKED_LINE = 8


class Log:
    def __init__(self, path: str, secrets: list[str]) -> None:
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        os.fchmod(self.descriptor, 0o600)
        self._forms = {form for secret in secrets if secret for form in _forms(secret)}
        self._pending = b""
        self._tail = b""

    def write(self, data: bytes) -> None:
        """Holds back an ending that the next write may complete to a secret."""
        text = _COLOUR.sub(b"", self._pending + data)
        end = min((_unfinished(text, form) for form in self._forms), default=len(text))
        spans = self._spans(text)
        for start, stop in spans:
            if start < end < stop:
                end = start
        self._pending = text[end:]
        self._put(text[:end], [span for span in spans if span[1] <= end])

    def close(self) -> str:
        """Returns the end of the log."""
        self._put(self._pending, self._spans(self._pending))
        os.close(self.descriptor)
        return self._tail.decode(errors="replace")

    def _spans(self, text: bytes) -> list[tuple[int, int]]:
        """Where secrets are, in order, with overlapping ones joined."""
        found = []
        for form in self._forms:
            start = -1
            while (start := text.find(form, start + 1)) >= 0:
                found.append((start, start + len(form)))
        spans: list[tuple[int, int]] = []
        for start, stop in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(stop, spans[-1][1]))
            else:
                spans.append((start, stop))
        return spans

    def _put(self, text: bytes, spans: list[tuple[int, int]]) -> None:
        starts = [0, *(stop for _, stop in spans)]
        stops = [*(start for start, _ in spans), len(text)]
        masked = _MASK.join(text[start:stop] for start, stop in zip(starts, stops, strict=True))
        write_all(self.descriptor, masked)
        self._tail = (self._tail + masked)[-_TAIL_SIZE:]


def _forms(secret: str) -> set[bytes]:
    """The ways in which Ansible prints a value; `stdout_lines` and YAML split it into lines."""
    lines = (line.strip() for line in secret.splitlines())
    forms = {secret, *(line for line in lines if len(line) >= _SHORTEST_MASKED_LINE)}
    forms |= {repr(form)[1:-1] for form in forms}
    for _ in range(2):  # JSON inside a JSON result is escaped twice.
        forms |= {
            json.dumps(form, ensure_ascii=ascii_only)[1:-1]
            for form in forms
            for ascii_only in (True, False)
        }
    return {form.encode(errors="replace") for form in forms}


def _unfinished(text: bytes, form: bytes) -> int:
    """Where the longest ending of `text` that begins `form` starts."""
    start = max(len(text) - len(form), -1)
    while (start := text.find(form[:1], start + 1)) >= 0:
        if form.startswith(text[start:]):
            return start
    return len(text)
