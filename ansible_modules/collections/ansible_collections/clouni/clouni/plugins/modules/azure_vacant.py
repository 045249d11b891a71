# SPDX-License-Identifier: GPL-3.0-or-later
"""Fails if deleting an Azure resource group or virtual network would delete anything else."""

from __future__ import annotations

import time
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import (
    group_and_name,
    run,
    unless_missing,
)

DOCUMENTATION = """
module: azure_vacant
short_description: Check that an Azure resource group or virtual network is empty
description:
  - Azure deletes a group with all that is in it, and a network with its subnets and peerings.
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
options:
  id:
    description: The id of the resource group or of the network. One that is gone is empty.
    type: str
    required: true
"""

EXAMPLES = """
- name: Check before a delete
  clouni.clouni.azure_vacant: {id: "{{ group.state.id }}"}
"""

RETURN = ""

# A group's list of resources lags behind their deletion.
LOOKS, PAUSE = 15, 2


def in_group(azure: Any, group: str) -> list[Any]:
    for _ in range(LOOKS):
        found = list(azure.rm_client.resources.list_by_resource_group(group))
        is_marked = [any(tag.startswith("clouni") for tag in one.tags or {}) for one in found]
        if not found or not all(is_marked):
            break
        time.sleep(PAUSE)
    return found


def in_network(azure: Any, group: str, name: str) -> list[Any]:
    network = azure.network_client.virtual_networks.get(group, name)
    return [*(network.subnets or []), *(network.virtual_network_peerings or [])]


def check(azure: Any, id: str) -> dict[str, Any]:
    group, name = group_and_name(id)
    is_network = "/providers/" in id
    found = unless_missing(
        lambda: in_network(azure, group, name) if is_network else in_group(azure, group)
    )
    if found:
        azure.fail(
            f"`{name}` is left, as it holds what is not the cluster's to delete:\n"
            + "".join(f"  {one.id}\n" for one in found)
            + "Move or delete that, or keep it all with `clouni forget`."
        )
    return {}


if __name__ == "__main__":
    run(check, {"id": {"required": True}}, reads_only=True)
