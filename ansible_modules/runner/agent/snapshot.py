# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts Ansible's global state back as it was, so that a process can serve again without a fork.

A fork costs little, but the copying of the pages that it then writes to costs as much as a small
task. Restoring is only sound after Ansible's own code, which keeps its state where this looks.
"""

from __future__ import annotations

import itertools
import operator
import os
import sys
import types
from typing import Any, Collection

_PACKAGES = ("ansible", "ansible_collections")


def is_ansibles(module: object) -> bool:
    return str(module).partition(".")[0] in _PACKAGES


class Snapshot:
    """Covers every dict, list, set, class and object that Ansible's modules lead to."""

    def __init__(self, leave: Collection[object] = ()) -> None:
        """What only the objects in `leave` lead to stays as the work leaves it."""
        self._modules = dict(sys.modules)
        self._environment = dict(os.environ)
        self._umask = os.umask(0o077)
        os.umask(self._umask)
        self._owners: list[Any] = []
        self._live: list[Any] = []
        self._saved: list[Any] = []
        self._seen = {id(each) for each in (*leave, __builtins__)}
        for container in (sys.path, sys.meta_path, sys.path_importer_cache):
            self._keep(container, container)
        self._path = sys.path
        for name, module in self._modules.items():
            if is_ansibles(name):
                self._visit(vars(module))
        self._seen.clear()

    def new_modules(self) -> dict[str, types.ModuleType]:
        known = self._modules.get
        return {name: module for name, module in sys.modules.items() if known(name) is not module}

    def restore(self) -> None:
        for name in filter(is_ansibles, self.new_modules()):
            del sys.modules[name]
        sys.modules.update(self._modules)
        sys.path = self._path
        differs = map(operator.ne, self._live, self._saved)
        for owner, saved in itertools.compress(zip(self._owners, self._saved), differs):
            _put_back(owner, saved)
        if dict(os.environ) != self._environment:
            _put_back(os.environ, self._environment)
        os.umask(self._umask)

    def _visit(self, item: Any) -> None:
        if id(item) in self._seen:
            return
        self._seen.add(id(item))
        if isinstance(item, (dict, list, set)):
            self._keep(item, item, item.values() if isinstance(item, dict) else item)
        elif isinstance(item, tuple):
            self._visit_all(item)
        elif not is_ansibles(getattr(item, "__module__", None)):
            return
        elif isinstance(item, type):
            members = vars(item)
            self._keep(item, members, [each for each in members.values() if not _is_method(each)])
        elif isinstance(getattr(item, "__dict__", None), dict):
            self._visit(vars(item))

    def _visit_all(self, members: Any) -> None:
        for member in list(members):
            if not isinstance(member, (str, int, type(None), types.ModuleType)):
                self._visit(member)

    def _keep(self, owner: Any, live: Any, members: Any = ()) -> None:
        """Members come first, so that a container is compared with ones that are already right."""
        self._visit_all(members)
        self._owners.append(owner)
        self._live.append(live)
        self._saved.append(list(live) if isinstance(live, list) else live.copy())


def _is_method(member: object) -> bool:
    return isinstance(member, (types.FunctionType, classmethod, staticmethod, property))


def _put_back(owner: Any, saved: Any) -> None:
    if isinstance(owner, list):
        owner[:] = saved
    elif isinstance(owner, set):
        owner.clear()
        owner.update(saved)
    else:
        is_class = isinstance(owner, type)
        live = vars(owner) if is_class else owner
        for name in live.keys() - saved.keys():
            (type.__delattr__ if is_class else operator.delitem)(owner, name)
        for name, value in saved.items():
            if name not in live or live[name] is not value:
                (type.__setattr__ if is_class else operator.setitem)(owner, name, value)
