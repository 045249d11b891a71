# SPDX-License-Identifier: GPL-3.0-or-later
"""Attaches one disk to an Azure virtual machine, or detaches it."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import (
    canonical,
    group_and_name,
    id_of,
    run,
)

DOCUMENTATION = """
module: azure_disk_attachment
short_description: Attach a managed disk to an Azure virtual machine
description:
  - C(azure_rm_manageddisk) takes the disk from whichever machine has it, and writes the whole
    machine back, so that one of two attachments at once is lost. This module does neither.
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
options:
  id:
    description: The disk's id.
    type: str
    required: true
  vm_id:
    description: The machine's unique id, which a later namesake does not have.
    type: str
    required: true
  lun:
    description: The disk's number on the machine. By default Azure chooses.
    type: int
  state:
    description: Whether the disk is attached.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = """
- name: Attach a disk
  clouni.clouni.azure_disk_attachment: {id: "{{ disk.state.id }}", vm_id: "{{ vm.vm_id }}"}
"""

RETURN = """
id:
  description: The disk's id.
  type: str
  returned: success
"""


def settle(azure: Any, id: str, vm_id: str, lun: int | None, state: str) -> dict[str, Any]:
    machines, disk = azure.compute_client.virtual_machines, canonical(id)
    vm = next((vm for vm in machines.list_all() if vm.vm_id == vm_id), None)
    attached = (vm and vm.storage_profile.data_disks) or []
    if any(id_of(one.managed_disk) == disk for one in attached) == (state == "present"):
        return {"id": disk}
    if vm is None:
        return {"failed": True, "msg": f"the virtual machine {vm_id} is gone"}
    request: dict[str, Any] = {"data_disks_to_detach": [{"disk_id": disk}]}
    if state == "present":
        request = {"data_disks_to_attach": [{"disk_id": disk, "lun": lun}]}
    machines.begin_attach_detach_data_disks(*group_and_name(vm.id), request).result()
    return {"id": disk, "changed": True}


if __name__ == "__main__":
    options = {
        "id": {"required": True},
        "vm_id": {"required": True},
        "lun": {"type": "int"},
        "state": {"choices": ["present", "absent"], "default": "present"},
    }
    run(settle, options, reads_only=False)
