# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a playbook's process run another step, if nothing but Ansible's own code ran in it."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import types

from ansible import constants
from ansible_collections.clouni.clouni.plugins.plugin_utils import channel, hooks

from .. import installation
from ..agent import processes
from ..agent.snapshot import Snapshot
from . import payloads

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
_WORKER_PATIENCE = 1.0
# Python's own caches grow a little with each step.
_MOST_STEPS = 100


class Reuse:
    def __init__(self) -> None:
        self._handlers = {number: signal.getsignal(number) for number in _SIGNALS}
        self._steps = 0
        self._snapshot = Snapshot(leave=_lasting())

    def is_possible(self) -> bool:
        for worker in multiprocessing.active_children():
            worker.join(_WORKER_PATIENCE)
        return (
            processes.CAN_FORK_APART
            and self._steps < _MOST_STEPS
            and not processes.has_children()
            and all(_is_known(*each) for each in self._snapshot.new_modules().items())
        )

    def start_afresh(self) -> None:
        self._steps += 1
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._snapshot.restore()
        for remembered in (channel.current, hooks.install, payloads.has_shadowing_collections):
            remembered.cache_clear()
        os.chdir("/")
        gc.collect()


def _lasting() -> list[object]:
    """Tables that are large and the same for every step, and the server of Ansible's workers."""
    builtin = sys.modules["ansible_collections.ansible.builtin"]
    lasting = [constants.config._base_defs, builtin._collection_meta]
    lasting += [options for kind in constants.config._plugins.values() for options in kind.values()]
    if server := sys.modules.get("ansible._internal._rpc_host"):
        lasting += [vars(server), server.LocalManager]
    return lasting


def _is_known(name: str, module: types.ModuleType) -> bool:
    if name.partition(".")[0] in sys.stdlib_module_names:
        return True
    path = vars(module).get("__file__")
    if not path or not os.path.isfile(path) or not os.path.getsize(path):
        return name.startswith("ansible")  # A collection's folder, on the way to its modules.
    folders = (installation.ansible_package(), installation.ANSIBLE_MODULES)
    return any(installation.is_within(os.path.realpath(path), folder) for folder in folders)
