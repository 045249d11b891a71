# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts a host or a group in exactly the given groups, and describes it."""

from __future__ import annotations

from ansible_collections.clouni.clouni.plugins.module_utils.controller_api import (
    NAMING,
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: controller_place
short_description: Set the groups that an object of an Automation Controller is in
description:
  - The groups' other members are not touched.
author: The clouni contributors
extends_documentation_fragment: [clouni.clouni.controller, clouni.clouni.controller.named]
options:
  groups:
    description: The ids of all the groups that it is directly in. Without it, nothing is changed.
    type: list
    elements: int
"""

EXAMPLES = """
- clouni.clouni.controller_place: {kind: hosts, name: web-1, within: "7", groups: [3, 4]}
"""

RETURN = """
object: {description: "Its id, name, URL and mark.", type: dict, returned: success}
"""


def place(api: Api, wanted: Object) -> Object:
    kind, name, within = wanted["kind"], wanted["name"], wanted["within"]
    namesakes = api.named(kind, name, within)
    if not namesakes:
        api.fail(f"the Controller has no `{name}`")
    found = namesakes[0]
    result = {"object": api.summary(found), "changed": False}
    if wanted["groups"] is None:
        return result
    # The API has no list of a group's parents, but for this filter.
    relation = "hosts" if kind == "hosts" else "children"
    present = {group["id"] for group in api.all("groups", **{f"{relation}__id": found["id"]})}
    for group in sorted(present ^ set(wanted["groups"])):
        api.link(f"groups/{group}/{relation}", {found["id"]}, joined=group not in present)
        result["changed"] = True
    return result


if __name__ == "__main__":
    answer({**NAMING, "groups": {"type": "list", "elements": "int"}}, place)
