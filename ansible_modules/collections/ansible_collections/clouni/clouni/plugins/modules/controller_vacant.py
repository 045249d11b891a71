# SPDX-License-Identifier: GPL-3.0-or-later
"""Fails if a module of `awx.awx` would take over somebody's object instead of making one."""

from __future__ import annotations

from ansible_collections.clouni.clouni.plugins.module_utils.controller_api import (
    HOLDER,
    NAMING,
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: controller_vacant
short_description: Check that a name is free in an Automation Controller
description:
  - Looks the name up as the C(awx.awx) modules do, for which a number may also be an id.
author: The clouni contributors
extends_documentation_fragment: [clouni.clouni.controller, clouni.clouni.controller.named]
"""

EXAMPLES = """
- clouni.clouni.controller_vacant: {kind: hosts, name: web-1, within: "7"}
"""

RETURN = ""


def check(api: Api, wanted: Object) -> Object:
    kind, name = wanted["kind"], wanted["name"]
    found = api.client.get_one(kind, name_or_id=name, data={HOLDER[kind]: wanted["within"]})
    if found and not (wanted["mark"] and api.summary(found)["mark"] == wanted["mark"]):
        api.fail(
            f"`{name}` stands for {api.url(found['url'])}, which is not this node's; "
            "it was left alone\nChoose another name, or `import` it."
        )
    return {}


if __name__ == "__main__":
    answer(NAMING, check)
