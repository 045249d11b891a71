# SPDX-License-Identifier: GPL-3.0-or-later
"""Sends a script, its variables and its files to the `script` module."""

from __future__ import annotations

import base64
import json
import os
import tarfile
import tempfile
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset(("src", "variables", "files"))
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        source = self._task.args.get("src")
        variables = self._task.args.get("variables") or {}
        files = self._task.args.get("files") or []
        if not (source and isinstance(variables, dict) and isinstance(files, list)):
            raise AnsibleActionFail("`src` must be a path, `variables` a map and `files` a list")
        script = self._find_needle("files", source)
        paths = [self._find_needle("files", name) for name in files]
        super().run(tmp, task_vars)  # Skips in check mode, now that the files have been named.

        with open(self._loader.get_real_file(script), "rb") as file:
            content = base64.b64encode(file.read()).decode()
        self._loader.cleanup_all_tmp_files()
        arguments = {
            "src": os.path.basename(script),
            "variables": {str(name): _as_text(value) for name, value in variables.items()},
            "_content": content,
            "_archive": self._send(paths) if paths else None,
        }
        result: dict[str, Any] = self._execute_module(
            "clouni.clouni.script", arguments, task_vars=task_vars
        )
        result.pop("invocation", None)
        return result

    def _send(self, paths: list[str]) -> str:
        """One archive, so that the module's own user makes the files."""
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote: str = self._connection._shell.join_path(folder, "files.tar")
        with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP) as local:
            with tarfile.open(fileobj=local, mode="w", dereference=True) as archive:
                for path in paths:
                    archive.add(path, os.path.basename(os.path.normpath(path)))
            local.flush()
            self._transfer_file(local.name, remote)
        self._fixup_perms2((folder, remote), execute=True)
        return remote


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
