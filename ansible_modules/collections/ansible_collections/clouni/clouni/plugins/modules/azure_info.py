# SPDX-License-Identifier: GPL-3.0-or-later
"""Lists the resources of one kind in an Azure subscription."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import (
    canonical,
    group_and_name,
    id_of,
    primary_configuration,
    run,
)

DOCUMENTATION = """
module: azure_info
short_description: List one kind of resource in a whole Azure subscription
description:
  - The C(_info) modules of C(azure.azcollection) list security groups and subnets only within one
    resource group, and C(azure_rm_resource_info) does not follow Azure's pages.
  - Ids are in one spelling, so that they compare.
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
options:
  kind:
    description: What to list.
    type: str
    required: true
    choices: [application_groups, disks, interfaces, machines, networks, public_ip_attachments,
              public_ips, resource_groups, security_groups, subnets]
"""

EXAMPLES = """
- name: List the subnets
  clouni.clouni.azure_info: {kind: subnets}
"""

RETURN = """
objects:
  description: Each has C(id), C(path) (its id in lower case), C(name), C(resource_group), C(state).
  type: list
  elements: dict
  returned: success
"""

Row = dict[str, Any]


def row(item: Any, **more: Any) -> Row:
    """`more` may override the usual fields."""
    return {
        "id": canonical(item.id),
        "path": item.id.lower(),
        "resource_id": item.id,
        "name": item.name,
        "resource_group": group_and_name(item.id)[0],
        "location": getattr(item, "location", None),
        "tags": getattr(item, "tags", None) or {},
        "state": getattr(item, "provisioning_state", None),
        **more,
    }


def machines_by_id(azure: Any) -> dict[str, Any]:
    return {canonical(vm.id): vm for vm in azure.compute_client.virtual_machines.list_all()}


def resource_groups(azure: Any) -> Iterator[Row]:
    for group in azure.rm_client.resource_groups.list():
        yield row(group, name=group.name.lower(), state=group.properties.provisioning_state)


def networks(azure: Any) -> Iterator[Row]:
    for network in azure.network_client.virtual_networks.list_all():
        servers = network.dhcp_options and network.dhcp_options.dns_servers
        yield row(network, serial=network.resource_guid, dns_servers=servers or [])


def subnets(azure: Any) -> Iterator[Row]:
    for network in azure.network_client.virtual_networks.list_all():
        for subnet in network.subnets or []:
            yield row(
                subnet,
                name=f"{network.name}/{subnet.name}",
                subnet_name=subnet.name,
                location=network.location,
                network_id=canonical(network.id),
                network_name=network.name,
                network_serial=network.resource_guid,
                cidrs=subnet.address_prefixes or [subnet.address_prefix],
            )


def rule_as_sent(rule: Any) -> Row:
    """Without what is the default of `azure_rm_securitygroup`."""
    sent = {"name": rule.name, "priority": rule.priority}
    for name in ("protocol", "access", "direction"):
        sent[name] = getattr(rule, name)
    for end in ("source", "destination"):
        for one, many in (("address_prefix", "address_prefixes"), ("port_range", "port_ranges")):
            sent[f"{end}_{one}"] = getattr(rule, f"{end}_{one}") or getattr(rule, f"{end}_{many}")
        groups = f"{end}_application_security_groups"
        sent[groups] = [id_of(group) for group in getattr(rule, groups) or []]
    return {name: value for name, value in sent.items() if value and value != "*"}


def security_groups(azure: Any) -> Iterator[Row]:
    for group in azure.network_client.network_security_groups.list_all():
        yield row(group, rules=[rule_as_sent(rule) for rule in group.security_rules or []])


def application_groups(azure: Any) -> Iterator[Row]:
    return map(row, azure.network_client.application_security_groups.list_all())


def interfaces(azure: Any) -> Iterator[Row]:
    holders = {
        canonical(nic.id): {"server_id": vm.vm_id, "device_index": position}
        for vm in machines_by_id(azure).values()
        for position, nic in enumerate(vm.network_profile.network_interfaces)
    }
    for nic in azure.network_client.network_interfaces.list_all():
        own = primary_configuration(nic)
        yield row(
            nic,
            serial=nic.resource_guid,
            mac_address=nic.mac_address,
            private_ip_address=own.private_ip_address,
            subnet_id=id_of(own.subnet),
            security_group_id=id_of(nic.network_security_group),
            application_group_ids=[id_of(one) for one in own.application_security_groups or []],
            attachment=holders.get(canonical(nic.id)),
        )


def public_ips(azure: Any) -> Iterator[Row]:
    for address in azure.network_client.public_ip_addresses.list_all():
        # It may be a load balancer's or a gateway's instead; then it is in use all the same.
        user = id_of(address.ip_configuration or address.nat_gateway)
        user = user and "/".join(user.split("/")[:9])
        yield row(address, address=address.ip_address, interface_id=user)


def public_ip_attachments(azure: Any) -> Iterator[Row]:
    nics = azure.network_client.network_interfaces.list_all()
    serials = {canonical(nic.id): nic.resource_guid for nic in nics}
    for address in public_ips(azure):
        yield {**address, "interface_serial": serials.get(address["interface_id"])}


def machines(azure: Any) -> Iterator[Row]:
    for vm in machines_by_id(azure).values():
        admin = vm.os_profile and vm.os_profile.admin_username
        keys = admin and f"/home/{admin}/.ssh/authorized_keys"
        # A machine that replaces another has its path, but must not pass for it.
        yield row(vm, id=vm.vm_id, admin_username=admin, key_path=keys)


def disks(azure: Any) -> Iterator[Row]:
    known = machines_by_id(azure)
    for disk in azure.disk_client.disks.list():
        vm = known.get(canonical(disk.managed_by or ""))
        yield row(disk, size=disk.disk_size_gb, server_id=vm.vm_id if vm else disk.managed_by)


KINDS: dict[str, Callable[[Any], Iterator[Row]]] = {
    lister.__name__: lister
    for lister in (
        *(application_groups, disks, interfaces, machines, networks, public_ip_attachments),
        *(public_ips, resource_groups, security_groups, subnets),
    )
}


def listing(azure: Any, kind: str) -> dict[str, Any]:
    return {"objects": list(KINDS[kind](azure))}


if __name__ == "__main__":
    run(listing, {"kind": {"required": True, "choices": list(KINDS)}}, reads_only=True)
