# SPDX-License-Identifier: GPL-3.0-or-later
"""Shares Ansible's built modules between steps, and splits them for an agent."""

from __future__ import annotations

import base64
import functools
import glob
import io
import marshal
import os
import threading
import zipfile
from typing import Any, NamedTuple

from ansible import constants
from ansible.plugins import action, loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible_collections.clouni.clouni.plugins.plugin_utils.patching import Wrapper, around

from .. import installation
from ..agent import library
from ..payload_cache import Payload, PayloadCache, digest, write_payload

_INVOCATION = b'\nif __name__ == "__main__":\n    _ansiballz_main(\n'
_ARCHIVE_START, _ARCHIVE_END = b"\nzip_data='", b"',\n)\n"
_NO_EXTENSIONS = b"\nextensions={},"
_USUAL_LIMITS = b"\nrlimit_nofile=0,"
_SDKS = {
    "/openstack/cloud/": "openstack",
    "/openstack_identity.py": "openstack",
    "/amazon/aws/": "amazon",
    "/aws_identity.py": "amazon",
    "/azure/azcollection/": "azure",
    "/clouni/plugins/modules/azure_": "azure",
    "/google/cloud/": "gcp",
    "/clouni/plugins/modules/gcp_": "gcp",
    "/kubernetes/core/": "kubernetes",
    "/clouni/plugins/modules/kubernetes_": "kubernetes",
}
# Ansible's small modules that change nothing in their process that a snapshot cannot undo.
_LEAVE_NO_TRACE = {
    *("assemble", "blockinfile", "command", "copy", "file", "find", "getent", "lineinfile"),
    *("ping", "replace", "slurp", "stat", "systemd", "systemd_service", "tempfile", "wait_for"),
}


class Built(NamedTuple):
    program: bytes  # What Ansible would feed to a new interpreter.
    payload: str  # The file that holds all but the invocation.
    invocation: bytes
    sdk: str
    leaves_no_trace: bool


class Payloads:
    def __init__(self, cache: PayloadCache, run_folder: str) -> None:
        self._cache = cache
        self._run_folder = run_folder
        self._thread = threading.local()
        around(action, "modify_module")(self._build)

    def find(self, program: bytes | None) -> Built | None:
        latest: Built | None = getattr(self._thread, "latest", None)
        return latest if latest and latest.program == program else None

    def _build(self, modify_module: Wrapper, **kwargs: Any) -> Any:
        path = kwargs["module_path"]
        shared = self._shared_folder(path)
        # Ansible caches by module name alone, in its temporary folder.
        own = constants.DEFAULT_LOCAL_TMP
        constants.DEFAULT_LOCAL_TMP = shared or own
        try:
            module = modify_module(**kwargs)
        finally:
            constants.DEFAULT_LOCAL_TMP = own
        wrapper, marker, rest = module.b_module_data.partition(_INVOCATION)
        arguments, found, archive = rest.rpartition(_ARCHIVE_START)
        self._thread.latest = None
        if found and archive.endswith(_ARCHIVE_END) and _NO_EXTENSIONS in arguments:
            self._thread.latest = Built(
                module.b_module_data,
                self._publish(wrapper, archive.removesuffix(_ARCHIVE_END), shared),
                b"%s%s\nzip_data=%s)" % (marker, arguments, library.ARCHIVE_VARIABLE.encode()),
                next((sdk for part, sdk in _SDKS.items() if part in path), ""),
                os.path.basename(shared or "").startswith("builtin-")
                and _USUAL_LIMITS in arguments
                and os.path.basename(path).removesuffix(".py") in _LEAVE_NO_TRACE,
            )
        return module

    def _shared_folder(self, module_path: str) -> str | None:
        """None if any of the user's files could end up in the payload."""
        path = os.path.realpath(module_path)
        is_builtin = installation.is_within(path, installation.ansible_package())
        module_utils = loader.module_utils_loader
        if (
            not installation.is_installed(path)
            or any(map(os.path.isdir, [*module_utils._extra_dirs, *module_utils.config]))
            or (not is_builtin and has_shadowing_collections())
        ):
            return None
        if installation.is_within(path, installation.ANSIBLE_MODULES):
            with open(path, "rb") as file:  # Each copy of clouni unpacks its own.
                name = "clouni-" + digest(os.path.basename(path), file.read())
        else:
            kind = "builtin-" if is_builtin else "collection-"
            name = kind + digest(path, os.stat(path).st_mtime_ns)
        return os.path.join(self._cache.folder, name)

    def _publish(self, wrapper: bytes, encoded: bytes, shared: str | None) -> str:
        if shared and os.path.exists(path := os.path.join(shared, "payload")):
            return path
        archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(encoded)))
        entries = {library.code_key(entry): entry for entry in archive.infolist()}
        if shared:
            for key, entry in entries.items():
                if entry.filename.endswith(".py") and not self._cache.has_code(key):
                    code = library.compile_entry(archive, entry)
                    self._cache.write_code(key, marshal.dumps(code))
        else:
            path = os.path.join(self._run_folder, "payload-" + digest(sorted(entries)))
        if not os.path.exists(path):
            write_payload(path, Payload(wrapper.decode(), encoded, list(entries)))
        return path


@functools.cache
def has_shadowing_collections() -> bool:
    installed = os.path.join(installation.site_packages(), "ansible_collections")
    for root in AnsibleCollectionConfig.collection_paths:
        if installation.is_installed(os.path.realpath(root)):
            continue
        for name in glob.glob("*/*", root_dir=os.path.join(root, "ansible_collections")):
            if os.path.isdir(os.path.join(installed, name)):
                return True
    return False
