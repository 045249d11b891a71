# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which Automation Controller the ambient credentials reach, and what it holds."""

from __future__ import annotations

import json
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.controller_api import (
    Api,
    Object,
    answer,
)

import yaml

DOCUMENTATION = """
module: controller_objects
short_description: List an Automation Controller's inventories, with the contents of some
description:
  - Authenticates as C(awx.awx) modules do, by the C(CONTROLLER_) variables.
author: The clouni contributors
requirements:
  - awx.awx
options:
  inventory_ids:
    description: Inventories whose hosts and groups are listed. One that is hidden is an error.
    type: list
    elements: str
    default: []
  inventory_names:
    description: Further inventories whose hosts and groups are listed, if they exist.
    type: list
    elements: str
    default: []
  job_templates:
    description: Whether to list the job templates.
    type: bool
    default: false
"""

EXAMPLES = """
- clouni.clouni.controller_objects:
    inventory_names: [Production]
"""

RETURN = """
id: {description: "The installation's id, or else its URL.", type: str, returned: success}
url: {description: Its URL., type: str, returned: success}
prefix: {description: The path of its API., type: str, returned: success}
organizations: {description: Their ids and names., type: list, returned: success}
job_templates: {description: Their ids and names., type: list, returned: success}
inventories: {description: All that the user may see., type: list, returned: success}
groups: {description: Each with the ids of its parents in C(groups)., type: list, returned: success}
hosts: {description: Each with the ids of its C(groups)., type: list, returned: success}
"""

NO_UUID = "00000000-0000-0000-0000-000000000000"


def variables(found: Object) -> Any:
    """The Controller keeps them as the JSON or YAML that somebody wrote."""
    try:
        return json.loads(found["variables"]) or {}
    except ValueError:
        pass
    try:
        parsed = yaml.safe_load(found["variables"])
    except yaml.YAMLError:
        # It has tags such as `!vault`. This loader makes nothing but texts, lists and maps.
        parsed = yaml.load(found["variables"], yaml.BaseLoader)
    return json.loads(json.dumps(parsed or {}, default=str, skipkeys=True))


def contents(api: Api, inventory: str) -> dict[str, list[Object]]:
    found = {kind: api.all(f"inventories/{inventory}/{kind}") for kind in ("groups", "hosts")}
    parents: dict[tuple[str, int], list[str]] = {}
    for group in found["groups"]:
        for kind, relation in (("groups", "children"), ("hosts", "hosts")):
            for member in api.all(f"groups/{group['id']}/{relation}"):
                parents.setdefault((kind, member["id"]), []).append(str(group["id"]))
    return {
        kind: [
            {
                **api.summary(one),
                "inventory": inventory,
                "variables": variables(one),
                "enabled": one.get("enabled"),
                "groups": parents.get((kind, one["id"]), []),
            }
            for one in objects
        ]
        for kind, objects in found.items()
    }


def names(api: Api, kind: str) -> list[Object]:
    return [{"id": str(one["id"]), "name": one["name"]} for one in api.all(kind)]


def survey(api: Api, wanted: Object) -> Object:
    prefix, url = api.find_prefix(), api.url(api.client.url_prefix.rstrip("/"))
    uuid = api.send("GET", "ping").get("install_uuid") or NO_UUID
    result: Object = {
        "id": url if uuid == NO_UUID else uuid,
        "url": url,
        "prefix": prefix,
        "organizations": names(api, "organizations"),
        "job_templates": names(api, "job_templates") if wanted["job_templates"] else [],
        "inventories": [],
        "groups": [],
        "hosts": [],
    }
    for found in api.all("inventories"):
        inventory = api.summary(found)
        inventory["organization"] = str(found["organization"])
        inventory["organization_name"] = found["summary_fields"].get("organization", {}).get("name")
        inventory["variables"] = variables(found)
        result["inventories"].append(inventory)
        is_wanted = (
            inventory["id"] in wanted["inventory_ids"] or found["name"] in wanted["inventory_names"]
        )
        if is_wanted and not found["pending_deletion"]:
            for kind, objects in contents(api, inventory["id"]).items():
                result[kind] += objects
    # What this user may not see is not gone. For that the Controller answers 403, which fails.
    for unlisted in set(wanted["inventory_ids"]) - {one["id"] for one in result["inventories"]}:
        api.get_if_there(f"inventories/{unlisted}")
    return result


if __name__ == "__main__":
    texts = {"type": "list", "elements": "str", "default": []}
    flag = {"type": "bool", "default": False}
    answer({"inventory_ids": texts, "inventory_names": texts, "job_templates": flag}, survey)
