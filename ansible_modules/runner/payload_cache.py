# SPDX-License-Identifier: GPL-3.0-or-later
"""Built module payloads and their bytecode, on disk where steps and the broker both reach them."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import installation

_FORMAT = 2


class Payload(NamedTuple):
    wrapper: str
    archive: bytes
    code_keys: list[str]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class PayloadCache:
    """Lasts between runs, beside Ansible's own bytecode, if that folder can be written."""

    def __init__(self, fallback: str) -> None:
        package = installation.ansible_package()
        installed = os.stat(os.path.join(package, "release.py")).st_mtime_ns
        name = "clouni-" + digest(_FORMAT, sys.version, installed)
        self.folder = os.path.join(package, "__pycache__", name)
        with contextlib.suppress(OSError):
            os.makedirs(self.folder, exist_ok=True)
        if not os.access(self.folder, os.W_OK):
            self.folder = fallback

    def any_builtin(self) -> str | None:
        """Any will do to get an agent's shared imports done before the first task."""
        return next(glob.iglob(glob.escape(self.folder) + "/builtin-*/payload"), None)

    def parsed(self, source: bytes, parse: Callable[[], Any]) -> Any:
        """What `parse` returns, which must depend on `source` alone."""
        path = os.path.join(self.folder, "parsed-" + hashlib.sha256(source).hexdigest()[:32])
        with contextlib.suppress(Exception), open(path, "rb") as file:  # Damage can raise any.
            return pickle.load(file)
        data = parse()
        with contextlib.suppress(OSError, pickle.PicklingError):
            _write(path, pickle.dumps(data))
        return data

    def has_code(self, key: str) -> bool:
        return os.path.exists(self._code_path(key))

    def write_code(self, key: str, code: bytes) -> None:
        _write(self._code_path(key), code)

    def read_code(self, keys: Iterable[str]) -> dict[str, bytes]:
        found = {}
        for key in keys:
            with contextlib.suppress(OSError), open(self._code_path(key), "rb") as file:
                found[key] = file.read()
        return found

    def _code_path(self, key: str) -> str:
        return os.path.join(self.folder, "code-" + digest(key))


def write_payload(path: str, payload: Payload) -> None:
    _write(path, marshal.dumps(tuple(payload)))


def read_payload(path: str) -> Payload:
    with open(path, "rb") as file:
        return Payload(*marshal.loads(file.read()))


def _write(path: str, content: bytes) -> None:
    """Other runners may be reading."""
    partial = f"{path}.{os.getpid()}"
    with open(partial, "wb") as file:
        file.write(content)
    os.replace(partial, path)
