# SPDX-License-Identifier: GPL-3.0-or-later
"""An OpenStack trunk, with the options of Python Clouni's module of this name."""

from __future__ import annotations

from typing import Any

from ansible_collections.openstack.cloud.plugins.module_utils.openstack import OpenStackModule

DOCUMENTATION = """
module: os_trunk
short_description: Manage an OpenStack trunk and its subports
description:
  - Unlike M(openstack.cloud.trunk), it can add or remove one subport and leave the others.
  - A subport is a map of C(port_id), C(segmentation_id) and C(segmentation_type).
author: The clouni contributors
extends_documentation_fragment: openstack.cloud.openstack
options:
  name: {description: The trunk's name or id., type: str, required: true}
  port: {description: The name or id of the parent port. Needed to create the trunk., type: str}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  sub_ports: {description: All its subports. Others are removed., type: list, elements: dict}
  add_sub_port: {description: One subport to add., type: dict}
  del_sub_port: {description: One subport to remove., type: dict}
"""

EXAMPLES = """
- os_trunk:
    name: uplink
    add_sub_port: {port_id: "{{ port.id }}", segmentation_type: vlan, segmentation_id: 100}
"""

RETURN = """
id: {description: The trunk's id., type: str, returned: when it exists}
trunk: {description: The trunk., type: dict, returned: when it exists}
"""

OPTIONS = {
    "name": {"required": True},
    "port": {},
    "state": {"choices": ["present", "absent"], "default": "present"},
    "sub_ports": {"type": "list", "elements": "dict"},
    "add_sub_port": {"type": "dict"},
    "del_sub_port": {"type": "dict"},
}


def wanted_sub_ports(params: dict[str, Any], present: list[Any]) -> list[Any]:
    listed = present if params["sub_ports"] is None else params["sub_ports"]
    by_port = {one["port_id"]: one for one in [*listed, params["add_sub_port"]] if one}
    by_port.pop((params["del_sub_port"] or {}).get("port_id"), None)
    return [
        {"segmentation_type": "vlan", **one, "segmentation_id": int(one.get("segmentation_id", 0))}
        for one in by_port.values()
    ]


class Trunk(OpenStackModule):
    argument_spec = OPTIONS

    def run(self) -> None:
        network, params = self.conn.network, self.params
        trunk = network.find_trunk(params["name"])
        if params["state"] == "absent":
            if trunk:
                network.delete_trunk(trunk)
            self.exit_json(changed=bool(trunk))
        is_new = not trunk
        if is_new:
            if not params["port"]:
                self.fail_json(msg="there is no such trunk, and making one needs `port`")
            port = network.find_port(params["port"], ignore_missing=False)
            trunk = network.create_trunk(name=params["name"], port_id=port.id)
        wanted = wanted_sub_ports(params, trunk.sub_ports)
        leaving = [{"port_id": one["port_id"]} for one in trunk.sub_ports if one not in wanted]
        joining = [one for one in wanted if one not in trunk.sub_ports]
        if leaving:
            network.delete_trunk_subports(trunk, leaving)
        if joining:
            network.add_trunk_subports(trunk, joining)
        found = network.get_trunk(trunk.id).to_dict(computed=False)
        self.exit_json(changed=bool(is_new or leaving or joining), id=trunk.id, trunk=found)


if __name__ == "__main__":
    Trunk()()
