# SPDX-License-Identifier: GPL-3.0-or-later
"""Lists a GCP project's objects of one kind, wherever they are."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import BUCKETS, Api, last
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_objects
short_description: List a GCP project's objects in all regions and zones
description:
  - The C(_info) modules of C(google.cloud) list one region or zone, and no buckets.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  kind:
    description: What to list.
    type: str
    required: true
    choices: [subnetworks, addresses, instances, disks, buckets]
"""

EXAMPLES = """
- clouni.clouni.gcp_objects: {kind: instances}
  register: found
"""

RETURN = """
resources:
  description:
    - The objects as the API gives them, but with names in C(region) and C(zone).
    - Of an instance's C(metadata) only the entry C(clouni) is kept, as the rest may be secret.
    - A disk has a number in C(sizeGb), and if it is attached, C(server_id) and C(device).
  type: list
  elements: dict
  returned: success
"""

KINDS = ["subnetworks", "addresses", "instances", "disks", "buckets"]


def shape_instances(instances: list[dict[str, Any]]) -> None:
    for instance in instances:
        entries = instance.get("metadata", {}).get("items", [])
        instance["metadata"] = {
            it["key"]: it.get("value") for it in entries if it["key"] == "clouni"
        }
        instance.setdefault("labels", {})


def shape_disks(disks: list[dict[str, Any]], instances: list[dict[str, Any]]) -> None:
    attachments = {
        attached.get("source"): {"server_id": instance["id"], "device": attached["deviceName"]}
        for instance in instances
        for attached in instance.get("disks", [])
    }
    for disk in disks:
        disk.update(attachments.get(disk["selfLink"], {}), sizeGb=int(disk.get("sizeGb", 0)))


def main() -> None:
    options = {"kind": {"type": "str", "required": True, "choices": KINDS}}
    module = GcpModule(argument_spec=options, supports_check_mode=True)
    api, kind = Api(module), module.params["kind"]
    found = api.listed(BUCKETS, project=api.project) if kind == "buckets" else api.everywhere(kind)
    for item in found:
        item.update({place: last(item[place]) for place in ("region", "zone") if place in item})
    if kind == "instances":
        shape_instances(found)
    elif kind == "disks":
        shape_disks(found, api.everywhere("instances"))
    module.exit_json(changed=False, resources=found)


if __name__ == "__main__":
    main()
