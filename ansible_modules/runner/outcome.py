# SPDX-License-Identifier: GPL-3.0-or-later
"""A step's request, and the `finished` event that answers it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from .installation import is_installed, is_within

_ERROR_MARK = "[ERROR]: "


@dataclass(frozen=True)
class Request:
    id: int
    dir: str
    args: list[str]
    log: str
    secrets: dict[str, Any]
    mask: list[str]

    @classmethod
    def parse(cls, message: dict[str, Any]) -> Request:
        return cls(
            id=message["id"],
            dir=message["dir"],
            args=message["args"],
            log=message["log"],
            secrets=message.get("secrets") or {},
            mask=message.get("mask") or [],
        )

    def inventories(self) -> list[str]:
        options = zip(self.args, self.args[1:], strict=False)
        paths = (value for option, value in options if option in ("-i", "--inventory"))
        return [os.path.realpath(os.path.join(self.dir, path)) for path in paths]


def finished(step: int, status: int, error: str | None, **details: object) -> dict[str, Any]:
    event = {"type": "finished", "id": step, "status": status, "error": error}
    return {**event, "hosts": {}, "failures": [], "files": [], **details}


class Outcome:
    """What the callback has said so far."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._report: dict[str, Any] = {"hosts": {}, "failures": [], "ended": False}
        self._files: set[str] = set()
        self.temp_folders: set[str] = set()

    def add(self, message: dict[str, Any]) -> None:
        if message["type"] == "report":
            self._report = message
        elif message["type"] == "file":
            self._files.add(os.path.realpath(message["path"]))
        elif message["type"] == "temp":
            self.temp_folders.add(os.path.realpath(message["path"]))

    def event(self, status: int, stopped_by: str | None, log_tail: str) -> dict[str, Any]:
        error = stopped_by
        tasks_explain_it = self._report["ended"] and self._report["failures"]
        if status != 0 and not error and not tasks_explain_it:
            error = _last_error(log_tail) or f"ansible-playbook exited with status {status}"
        return finished(
            self._request.id,
            status,
            error,
            hosts=self._report["hosts"],
            failures=self._report["failures"],
            files=self._used_files(),
        )

    def _used_files(self) -> list[str]:
        own = [os.path.realpath(self._request.dir), *self.temp_folders]
        inventories = self._request.inventories()
        files = {
            path
            for path in self._files
            if path not in inventories
            and not is_installed(path)
            and not any(is_within(path, folder) for folder in own)
        }
        folders = [path for path in files if os.path.isdir(path)]
        return sorted(
            path.encode(errors="replace").decode()
            for path in files
            if not any(path != folder and is_within(path, folder) for folder in folders)
        )


def _last_error(log_tail: str) -> str:
    """Ansible parses the playbook before it loads any callback, so only the log has this."""
    _, mark, error = ("\n" + log_tail).rpartition("\n" + _ERROR_MARK)
    return (error if mark else "\n".join(log_tail.splitlines()[-20:])).strip()
