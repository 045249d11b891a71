# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible's module payloads, compiled once and run as they are in a fork."""

from __future__ import annotations

import atexit
import base64
import contextlib
import gc
import importlib
import importlib.machinery
import io
import marshal
import os
import sys
import tempfile
import threading
import time
import traceback
import types
import zipfile
from typing import Any, Callable

from . import processes
from .snapshot import Snapshot

# The name by which a call's text refers to the payload's archive.
ARCHIVE_VARIABLE = "_clouni_archive"
# Ansible tells its own code from a collection's by file name, so all share one made-up root.
_ROOT = "/ansible_payload.zip/"
# In every payload, and free of per-task state until a module runs.
_SHARED = (
    "ansible.module_utils._internal._ansiballz._loader",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
)
_RESPAWN = "ansible.module_utils.common.respawn"
_EMPTY_ARCHIVE = base64.b64encode(b"PK\5\6" + bytes(18))
# Imported ahead when a payload mentions them. None reads the environment on import.
_STANDARD = {
    *("configparser", "ctypes", "difflib", "email.mime.application", "email.parser", "filecmp"),
    *("getpass", "glob", "gzip", "http.client", "http.cookiejar", "ipaddress", "mimetypes"),
    *("multiprocessing.pool", "netrc", "socket", "ssl", "tarfile", "urllib.request", "uuid"),
}


def code_key(entry: zipfile.ZipInfo) -> str:
    return f"{entry.filename}:{entry.CRC:x}:{entry.file_size}"


def compile_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> types.CodeType:
    return compile(archive.read(entry), _ROOT + entry.filename, "exec", dont_inherit=True)


class _Payload:
    """Finds and loads the modules of one archive, in place of `zipimport`."""

    def __init__(self, wrapper: str, encoded: bytes, code: dict[str, types.CodeType]) -> None:
        self.wrapper = compile(wrapper, "<stdin>", "exec", dont_inherit=True)
        self._archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(encoded)))
        self.entries: dict[str, zipfile.ZipInfo] = {}
        self.code: dict[str, types.CodeType] = {}
        for entry in self._archive.infolist():
            stem, extension = os.path.splitext(entry.filename)
            if extension != ".py":
                raise ValueError("embedded resources need a real archive")
            if code_key(entry) not in code:
                code[code_key(entry)] = compile_entry(self._archive, entry)
            name = stem.replace("/__init__", "").replace("/", ".")
            self.entries[name] = entry
            self.code[name] = code[code_key(entry)]
        # Ansible's wrapper writes the archive to disk, where only a second interpreter needs it.
        self.encoded = encoded if _RESPAWN in self.entries else _EMPTY_ARCHIVE

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.entries:
            return None
        loader: Any = self
        origin = _ROOT + self.entries[name].filename
        spec = importlib.machinery.ModuleSpec(name, loader, origin=origin)
        spec.has_location = True
        if origin.endswith("/__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(origin)]
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        exec(self.code[module.__name__], vars(module))

    def get_code(self, name: str) -> types.CodeType:
        return self.code[name]

    def get_source(self, name: str) -> str | None:
        if name == "__main__":
            name = sys.modules[name].__dict__["_module_fqn"]
        entry = self.entries.get(name)
        return self._archive.read(entry).decode(errors="replace") if entry else None


class Library:
    def __init__(self) -> None:
        self.before_module: Callable[[], None] | None = None
        self._code: dict[str, types.CodeType] = {}
        self._payloads: dict[str, _Payload] = {}
        self._imported: dict[str, str] = {}
        self._unused: Snapshot | None = None

    def add_code(self, marshalled: bytes) -> None:
        """Takes bytecode from a controller that has the same Python."""
        for key, code in marshal.loads(marshalled).items():
            self._code[key] = marshal.loads(code)

    def add_payload(self, name: str, wrapper: str, encoded: bytes) -> None:
        """One that cannot be kept is left to a new interpreter, which reports any error."""
        with contextlib.suppress(Exception):
            payload = _Payload(wrapper, encoded, self._code)
            if not self._imported:
                self._import_shared(payload)
                sys.path_importer_cache.clear()
                self._unused = Snapshot()
            if any(
                code_key(entry) != self._imported.get(module, code_key(entry))
                for module, entry in payload.entries.items()
            ):
                return
            self._payloads[name] = payload
            for code in payload.code.values():
                for module in _STANDARD.intersection(code.co_names):
                    importlib.import_module(module)
        sys.path_importer_cache.clear()  # Each module does, and would copy the pages that it frees.
        processes.prepare_to_fork()

    def can_run(self, name: str) -> bool:
        return name in self._payloads

    def run(self, name: str, invocation: bytes) -> int:
        """Returns the status that the module's own interpreter would."""
        payload = self._payloads[name]
        _refresh_process()
        finder: Any = payload
        sys.meta_path.insert(0, finder)
        if self.before_module:
            self.before_module()
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        setattr(main, ARCHIVE_VARIABLE, payload.encoded)
        status = 0
        try:
            exec(payload.wrapper, vars(main))
            exec(compile(invocation, "<stdin>", "exec", dont_inherit=True), vars(main))
        except SystemExit as request:
            status = _requested_status(request.code)
        except BaseException:
            traceback.print_exc()
            status = 1
        _finalise_process()
        return status

    def forget_run(self) -> None:
        assert self._unused, "a module has run, so the shared code was imported"
        self._unused.restore()

    def _import_shared(self, payload: _Payload) -> None:
        finder: Any = payload
        sys.meta_path.insert(0, finder)
        try:
            for module in payload.entries.keys() & set(_SHARED):
                importlib.import_module(module)
        finally:
            sys.meta_path.remove(finder)
            loaded = payload.entries.keys() & sys.modules.keys()
            self._imported = {module: code_key(payload.entries[module]) for module in loaded}


def _refresh_process() -> None:
    """Forgets what the agent learnt about an environment that the task may have changed."""
    sys.argv = [""]
    tempfile.tempdir = None
    time.tzset()
    sys.path_importer_cache.clear()


def _requested_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def _finalise_process() -> None:
    """The parts of an interpreter's exit that can be seen from outside."""
    if threading.active_count() > 1:
        vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    gc.collect()  # Flushes files that the module never closed.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
