# SPDX-License-Identifier: GPL-3.0-or-later
"""Parses the cluster's inventory in the runner, so that its steps inherit the result."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible_collections.clouni.clouni.plugins.plugin_utils.patching import Wrapper, around

from ..outcome import Request


class SharedInventory:
    def __init__(self) -> None:
        self._path = ""
        self._content = b""
        self._data: Any = None
        around(DataLoader, "load_from_file")(self._load)

    def notice(self, request: Request) -> None:
        """Waits for a second step with the same file, as each new server brings another."""
        path = next(iter(request.inventories()), "")
        if path != self._path:
            self._path, self._data = path, None
        elif self._data is None:
            with contextlib.suppress(OSError, AnsibleError):
                self._content = Path(path).read_bytes()
                if self._content.startswith(b"all:\n"):  # Neither encrypted nor a plugin's.
                    self._data = DataLoader().load_from_file(
                        path, cache="none", unsafe=True, trusted_as_template=True
                    )

    def _load(self, load: Wrapper, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
        data = self._data
        if not data or not self._is_same_file(file_name):
            return load(loader, file_name, *args, **kwargs)
        # The `auto` plugin only looks for a key. The `yaml` plugin, which comes next, keeps it.
        if kwargs.get("trusted_as_template"):
            self._data = None
        return data

    def _is_same_file(self, path: str) -> bool:
        return os.path.realpath(path) == self._path and Path(path).read_bytes() == self._content
