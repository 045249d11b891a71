# SPDX-License-Identifier: GPL-3.0-or-later
"""Changes one thing about an Azure network interface, and leaves the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import (
    canonical,
    group_and_name,
    id_of,
    primary_configuration,
    run,
    unless_missing,
)

DOCUMENTATION = """
module: azure_interface
short_description: Set an Azure network interface's groups, or its public IP
description:
  - C(azure_rm_networkinterface) writes the whole interface from its options, and makes a public IP
    that it does not find in the interface's own resource group. This module makes nothing.
  - It fails if the interface has changed since it was read, and never displaces a public IP.
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
options:
  id:
    description: The interface's id.
    type: str
    required: true
  groups:
    description: The id C(security) and the ids C(application). What is left out is removed.
    type: dict
  attach:
    description: The id of a public IP to attach.
    type: str
  detach:
    description: The id of a public IP to detach, if the interface has it.
    type: str
"""

EXAMPLES = """
- name: Attach a public IP
  clouni.clouni.azure_interface: {id: "{{ nic.state.id }}", attach: "{{ ip.state.id }}"}
"""

RETURN = """
attachment:
  description: The public IP's C(id) and C(address).
  type: dict
  returned: with C(attach)
"""


def rewrite(azure: Any, interface_id: str, edit: Callable[[Any], None]) -> bool:
    interfaces, where = azure.network_client.network_interfaces, group_and_name(interface_id)
    nic = interfaces.get(*where)
    before = nic.as_dict()
    edit(nic)
    if nic.as_dict() == before:
        return False
    interfaces.begin_create_or_update(*where, nic, headers={"If-Match": nic.etag}).result()
    return True


def change(
    azure: Any, id: str, groups: dict[str, Any] | None, attach: str | None, detach: str | None
) -> dict[str, Any]:
    models = azure.network_models

    def edit(nic: Any) -> None:
        own = primary_configuration(nic)
        if groups is not None:
            guard = groups.get("security")
            nic.network_security_group = guard and models.NetworkSecurityGroup(id=guard)
            own.application_security_groups = [
                models.ApplicationSecurityGroup(id=one) for one in groups.get("application", [])
            ]
        for one in nic.ip_configurations:
            if detach and id_of(one.public_ip_address) == canonical(detach):
                one.public_ip_address = None
        if attach and id_of(own.public_ip_address) not in (None, canonical(attach)):
            azure.fail(f"`{nic.name}` has another public IP, {own.public_ip_address.id}")
        if attach and not own.public_ip_address:
            own.public_ip_address = models.PublicIPAddress(id=attach)

    if detach:
        return {"changed": bool(unless_missing(lambda: rewrite(azure, id, edit)))}
    result: dict[str, Any] = {"changed": rewrite(azure, id, edit)}
    if attach:
        address = azure.network_client.public_ip_addresses.get(*group_and_name(attach))
        result["attachment"] = {"id": id_of(address), "address": address.ip_address}
    return result


if __name__ == "__main__":
    options = {"id": {"required": True}, "groups": {"type": "dict"}, "attach": {}, "detach": {}}
    run(change, options, reads_only=False)
