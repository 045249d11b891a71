# SPDX-License-Identifier: GPL-3.0-or-later
"""Parses the cluster's inventory once, in the runner or in a process that runs several steps."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible_collections.clouni.clouni.plugins.plugin_utils.patching import Wrapper, around

from ..outcome import Request


class SharedInventory:
    def __init__(self) -> None:
        self._noticed = ""
        self._parsed: tuple[str, bytes, Any] = ("", b"", None)
        self._parse = DataLoader.load_from_file
        around(DataLoader, "load_from_file")(self._load)

    def notice(self, request: Request) -> None:
        """Waits for a second step with the same file, as each new server brings another."""
        path = next(iter(request.inventories()), "")
        if path == self._noticed != self._parsed[0]:
            self._read(path)
        self._noticed = path

    def _load(self, load: Wrapper, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
        is_first = file_name in context.CLIARGS.get("inventory", ())[:1]
        data = self._read(os.path.realpath(file_name)) if is_first else None
        return data or load(loader, file_name, *args, **kwargs)

    def _read(self, path: str) -> Any:
        with contextlib.suppress(OSError, AnsibleError):
            content = Path(path).read_bytes()
            if (path, content) != self._parsed[:2]:
                data = None
                if content.startswith(b"all:\n"):  # Neither encrypted nor a plugin's.
                    options = {"cache": "none", "unsafe": True, "trusted_as_template": True}
                    data = self._parse(DataLoader(), path, **options)
                self._parsed = path, content, data
            return self._parsed[2]
        return None
