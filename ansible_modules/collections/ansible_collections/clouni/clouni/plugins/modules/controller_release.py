# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes sure that deleting an object of an Automation Controller deletes nothing else."""

from __future__ import annotations

from ansible_collections.clouni.clouni.plugins.module_utils.controller_api import (
    LOCATING,
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: controller_release
short_description: Prepare an object of an Automation Controller for its delete
description:
  - A group's delete takes the hosts and groups that are in no other, so it is emptied first.
  - An inventory's delete takes all that it holds, so this fails unless it is empty.
author: The clouni contributors
extends_documentation_fragment: [clouni.clouni.controller]
options:
  id:
    description: Its id.
    type: str
    required: true
"""

EXAMPLES = """
- clouni.clouni.controller_release: {kind: groups, id: "3", within: "7"}
"""

RETURN = ""

SHOWN = 8
HELD = {"host": "hosts", "group": "groups", "source": "inventory_sources"}


def release(api: Api, wanted: Object) -> Object:
    kind, path = wanted["kind"], f"{wanted['kind']}/{wanted['id']}"
    if api.get_if_there(path) is None:
        if api.named(kind, wanted["id"], wanted["within"]):
            api.fail("it is gone, and another has its id for a name\nRun the command again.")
    elif kind == "groups":
        for members in (f"{path}/hosts", f"{path}/children"):
            api.link(members, {one["id"] for one in api.all(members)}, joined=False)
    elif kind == "inventories":
        held = [
            f"the {noun} `{one['name']}`"
            for noun, relation in HELD.items()
            for one in api.all(f"{path}/{relation}")
        ]
        if held:
            api.fail(
                f"it still holds {', '.join(held[:SHOWN])}{', ...' * (len(held) > SHOWN)}, "
                "which would be deleted with it\nDelete those, or leave it with `clouni forget`."
            )
    return {}


if __name__ == "__main__":
    answer({**LOCATING, "id": {"type": "str", "required": True}}, release)
