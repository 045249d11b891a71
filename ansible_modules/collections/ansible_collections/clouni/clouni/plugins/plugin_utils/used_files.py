# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells the supervisor of each local file that Ansible resolves, in any of its processes."""

from __future__ import annotations

import os
import sys
from typing import Any

import jinja2
from ansible.executor import module_common
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import action, loader
from ansible.plugins.lookup import LookupBase
from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase

from .channel import Channel
from .patching import Wrapper, around

_ANSIBLE = os.path.dirname(os.path.dirname(loader.__file__)) + os.sep


def watch(data_loader: Any, supervisor: Channel) -> None:
    seen: set[str] = set()

    def note(path: str | bytes | None, folder_too: bool = False) -> None:
        name = os.fsdecode(path or "")
        if name in seen or name.startswith(_ANSIBLE):
            return
        if os.path.isfile(name) or (folder_too and os.path.isdir(name)):
            seen.add(name)
            supervisor.send("file", path=os.path.abspath(name))

    # The playbook, its imports and its roles were read before any callback was loaded.
    for path in data_loader._FILE_CACHE:
        note(path)
    for name, module in list(sys.modules.items()):
        if name.startswith(("ansible.plugins.", "ansible.legacy.", "ansible_collections.")):
            note(vars(module).get("__file__"))

    def read(original: Wrapper, self: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        content = original(self, path, *args, **kwargs)
        note(self.path_dwim(path))
        return content

    around(DataLoader, "_get_file_contents")(read)
    around(DataLoader, "get_real_file")(read)

    @around(action.ActionBase, "_find_needle")
    def find_source(original: Wrapper, *args: Any, **kwargs: Any) -> Any:
        path = original(*args, **kwargs)
        note(path, folder_too=True)
        return path

    @around(LookupBase, "find_file_in_search_path")
    def look_up(original: Wrapper, *args: Any, **kwargs: Any) -> Any:
        path = original(*args, **kwargs)
        note(path)
        return path

    @around(jinja2.FileSystemLoader, "get_source")
    def include_template(original: Wrapper, *args: Any, **kwargs: Any) -> Any:
        source = original(*args, **kwargs)
        note(source[1])
        return source

    @around(action, "modify_module")
    def build_module(original: Wrapper, **kwargs: Any) -> Any:
        note(kwargs["module_path"])
        return original(**kwargs)

    @around(module_common.LegacyModuleUtilLocator, "_find_module")
    def find_module_util(original: Wrapper, locator: Any, name_parts: tuple[str, ...]) -> Any:
        found = original(locator, name_parts)
        for folder in locator._mu_paths if found else ():
            stem = os.path.join(folder, *name_parts[2:])
            note(stem + ".py")
            note(os.path.join(stem, "__init__.py"))
        return found

    @around(loader.PluginLoader, "_load_module_source")
    def load_plugin(original: Wrapper, self: Any, **kwargs: Any) -> Any:
        note(kwargs["path"])
        return original(self, **kwargs)

    @around(_AnsibleCollectionPkgLoaderBase, "get_data")
    def read_collection_code(original: Wrapper, self: Any, path: str) -> Any:
        note(path)
        return original(self, path)
