# SPDX-License-Identifier: GPL-3.0-or-later
"""Loads Ansible once, so that each step is a fork that has only its playbook left to read."""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import importlib
import os
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import yaml

from .. import installation
from ..agent import processes
from ..broker import Handle
from ..payload_cache import PayloadCache
from ..server import Notice
from ..supervisor import Launch, launch_stock

_PLUGINS = {
    "action": (
        *("normal", "assert", "command", "copy", "debug", "fail", "gather_facts"),
        *("include_vars", "set_fact", "set_stats", "shell", "template"),
    ),
    "cache": ("memory",),
    "inventory": ("auto", "host_list", "ini", "script", "toml", "yaml"),
    "lookup": ("env", "file", "items", "template"),
    "strategy": ("linear",),
}
# Ansible loads every plugin of these kinds for any playbook.
_WHOLE_KINDS = ("become", "callback", "connection", "shell", "filter", "test")
_IMPORTED_LATE = (
    "multiprocessing.popen_fork",
    "multiprocessing.synchronize",
    "ansible.playbook.handler_task_include",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
    *(f"ansible_collections.ansible.builtin.plugins.{kind}" for kind in _WHOLE_KINDS),
)
_OWN_CODE = "ansible_collections.clouni.clouni.plugins"


def load(agents: Handle, preload: list[str]) -> tuple[Launch, Notice]:
    gc.disable()  # Loading makes little garbage, and collecting would take a fifth of the time.
    try:
        with _caching_yaml(agents.cache):
            temp_root = _load_ansible(agents.cache, preload)
        from . import inventory, payloads, playbook, reuse, transport, worker

        worker.install()
        transport.install(agents.address, payloads.Payloads(agents.cache, agents.folder))
        playbook.prepare()
        notice = inventory.SharedInventory().notice
        run_warm = functools.partial(playbook.run, temp_root, reuse.Reuse())
    finally:
        processes.prepare_to_fork()
        gc.enable()
    return functools.partial(_launch, run_warm), notice


def _launch(run_warm: Launch, args: list[str]) -> int | None:
    has_own_config = "ANSIBLE_CONFIG" not in os.environ and os.path.exists("ansible.cfg")
    return launch_stock(args) if has_own_config else run_warm(args)


def _load_ansible(cache: PayloadCache, preload: list[str]) -> str:
    """Returns the folder in which each step makes its own temporary one."""
    cli: Any = importlib.import_module("ansible.cli")
    importlib.import_module("ansible.cli.playbook")
    from ansible import constants
    from ansible.plugins import loader
    from ansible.utils.collection_loader import AnsibleCollectionConfig, _collection_finder
    from ansible.vars.clean import clean_facts

    os.rmdir(constants.DEFAULT_LOCAL_TMP)
    atexit.unregister(sys.modules["ansible.utils.path"].cleanup_tmp_file)
    # The routing table of `ansible.builtin` alone is 9,000 lines of YAML.
    parse = _collection_finder._meta_yml_to_dict
    _collection_finder._meta_yml_to_dict = lambda source, name: cache.parsed(
        source, lambda: parse(source, name)
    )
    loader.init_plugin_loader()
    cli.init_plugin_loader = lambda *_: None

    AnsibleCollectionConfig.playbook_paths = [installation.ANSIBLE_MODULES]
    from . import shortcuts

    shortcuts.install()
    for kind in _WHOLE_KINDS:
        with _builtin_only(kind) as plugins:
            list(plugins.all() if kind in ("filter", "test") else plugins.all(class_only=True))
    for kind, names in _PLUGINS.items():
        with _builtin_only(kind) as plugins:
            for name in names:
                plugins.get(name, class_only=True)
                plugins.get(f"ansible.builtin.{name}", class_only=True)
    with _builtin_only("vars") as plugins:
        plugins.get("host_group_vars")  # Its loader would take a class for the instance.
    with _builtin_only("module") as modules:
        modules.find_plugin("command")
        modules.find_plugin("ansible.builtin.command")

    with _builtin_only("connection"):
        clean_facts({})  # Compiles a pattern for each connection plugin.

    for name in _IMPORTED_LATE:
        importlib.import_module(name)

    for name in ("plugin_utils.hooks", "action.script", "lookup.secret", "modules"):
        importlib.import_module(f"{_OWN_CODE}.{name}")
    if "openstack" in preload:
        with contextlib.suppress(ImportError):  # The playbook's own error says it better.
            importlib.import_module("ansible_collections.openstack.cloud.plugins.modules")
    return str(os.path.dirname(constants.DEFAULT_LOCAL_TMP))


@contextlib.contextmanager
def _caching_yaml(cache: PayloadCache) -> Iterator[None]:
    """Ansible's settings and its plugins' options are YAML, a quarter of its start-up."""
    parse = yaml.load

    def load(stream: Any, Loader: Any) -> Any:
        if yaml.load is not load:  # Ansible has kept a reference.
            return parse(stream, Loader)
        source = stream.read() if hasattr(stream, "read") else stream
        # Pickled, a string includes its origin and its trust, which pass to what is parsed.
        return cache.parsed(pickle.dumps((source, Loader)), lambda: parse(source, Loader))

    yaml.load = load
    try:
        yield
    finally:
        yaml.load = parse


@contextlib.contextmanager
def _builtin_only(kind: str) -> Iterator[Any]:
    """The user's plugins are left for each step to load, as their state must not be shared."""
    from ansible.plugins import loader

    plugins = getattr(loader, f"{kind}_loader")
    configured, plugins.config = plugins.config, []
    plugins._clear_caches()
    yield plugins
    plugins.config = configured
    plugins._paths = None
    if any(os.path.exists(os.path.expanduser(path)) for path in configured):
        plugins._clear_caches()
