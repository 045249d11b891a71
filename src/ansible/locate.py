"""Print as JSON the path of each `module NAME` or `role NAME` that Ansible finds.

The first argument is a JSON list of further folders of collections; the others are the names.
"""

import json
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ansible import constants
from ansible.plugins import loader


def module(name: str) -> str | None:
    for plugins in (loader.module_loader, loader.action_loader):
        with suppress(Exception):  # One that has been removed raises.
            if path := plugins.find_plugin_with_context(name).plugin_resolved_path:
                return str(path)
    return None


def role(name: str) -> str | None:
    folders = [Path(base, name) for base in constants.DEFAULT_ROLES_PATH]
    with suppress(ImportError, ValueError):
        namespace, collection, within = name.split(".", 2)
        package = import_module(f"ansible_collections.{namespace}.{collection}")
        folders += [Path(base, "roles", *within.split(".")) for base in package.__path__]
    return next((str(folder) for folder in folders if folder.is_dir()), None)


loader.init_plugin_loader(json.loads(sys.argv[1]))
found = {}
for question in sys.argv[2:]:
    sort, _, wanted = question.partition(" ")
    found[question] = (role if sort == "role" else module)(wanted)
print(json.dumps({question: path for question, path in found.items() if path}))
