# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets the plays of one run share each host's facts. An explicit `setup` task gathers afresh."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from typing import Any

from ansible.plugins.loader import action_loader

from .patching import Wrapper, around

# Facts such as `ansible_env` depend on who asks, which Ansible's own cache does not know.
_LOGIN = ("ansible_connection", "ansible_user", "ansible_port", "ansible_ssh_common_args")


def share(folder: str) -> None:
    @around(action_loader.get("gather_facts", class_only=True), "run")
    def gather(run: Wrapper, action: Any, tmp: Any = None, task_vars: Any = None) -> Any:
        if action._task.name != "Gathering Facts":
            return run(action, tmp, task_vars)
        path = os.path.join(folder, "facts-" + _question(action, task_vars))
        with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8") as file:
            return json.load(file)
        result = run(action, tmp, task_vars)
        if not result.get("failed") and not result.get("skipped"):
            kept = {"ansible_facts": result["ansible_facts"], "_ansible_verbose_override": True}
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as draft:
                json.dump(kept, draft, default=str)
            os.replace(draft.name, path)
        return result


def _question(action: Any, variables: dict[str, Any]) -> str:
    become = action._connection.become
    question = [
        variables.get("ansible_host", variables["inventory_hostname"]),
        [variables.get(name) for name in (*_LOGIN, "ansible_python_interpreter")],
        action._play_context.remote_user,
        become and become.get_option("become_user"),
        action._task.args,
        action._task.environment,
    ]
    return hashlib.sha256(json.dumps(question, default=str).encode()).hexdigest()
