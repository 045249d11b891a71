# SPDX-License-Identifier: GPL-3.0-or-later
"""What the modules that pick one object from a list have in common."""

from __future__ import annotations

from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule

Test = Callable[[Dict[str, Any]], bool]


def pick(make_test: Callable[[list[Any]], Test]) -> None:
    """Runs as a module. `make_test` raises `ValueError` for arguments that it cannot use."""
    module = AnsibleModule(
        argument_spec={
            "input_facts": {"type": "list", "elements": "dict", "required": True},
            "input_args": {"type": "list", "elements": "raw", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        matches = list(filter(make_test(module.params["input_args"]), module.params["input_facts"]))
    except ValueError as error:
        module.fail_json(msg=f"input_args: {error}")
    if not matches:
        module.fail_json(msg="There are no matchable objects")
    if len(matches) > 1:
        module.warn(f"{len(matches)} objects match, and the last is taken")
    module.exit_json(changed=False, matched_object=matches[-1])
