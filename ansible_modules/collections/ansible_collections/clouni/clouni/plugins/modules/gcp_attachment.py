# SPDX-License-Identifier: GPL-3.0-or-later
"""Attaches a GCP disk to an instance, or detaches it."""

from __future__ import annotations

from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import Api, last
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_attachment
short_description: Attach a disk to a Compute Engine instance, or detach it
description:
  - M(google.cloud.gcp_compute_instance) detaches nothing, and ignores a failure to attach.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  disk: {description: The disk's id., type: str, required: true}
  instance: {description: The instance's id., type: str, required: true}
  device:
    description:
      - Its last part is the NAME of C(/dev/disk/by-id/google-NAME). By default that is the disk's.
    type: str
  state: {description: Whether it is attached., choices: [present, absent], default: present}
"""

EXAMPLES = """
- clouni.clouni.gcp_attachment: {disk: "4711", instance: "4712"}
"""

RETURN = """
id: {description: The disk's id., type: str, returned: if it is attached}
server_id: {description: The instance's id., type: str, returned: if it is attached}
device: {description: The device's name., type: str, returned: if it is attached}
"""


def main() -> None:
    options = {
        "disk": {"type": "str", "required": True},
        "instance": {"type": "str", "required": True},
        "device": {"type": "str"},
        "state": {"choices": ["present", "absent"], "default": "present"},
    }
    module = GcpModule(argument_spec=options)
    api, given = Api(module), module.params
    disk = next((it for it in api.everywhere("disks") if it["id"] == given["disk"]), {})
    url = f"{api.root}/zones/{last(disk.get('zone', ''))}/instances/{given['instance']}"
    instance = (api.find(url) if "zone" in disk else None) or {}
    present = [it for it in instance.get("disks", []) if it.get("source") == disk["selfLink"]]
    if given["state"] == "absent":
        for attached in present:
            api.change("POST", f"{url}/detachDisk", deviceName=attached["deviceName"])
        module.exit_json(changed=bool(present))
    if not instance:
        module.fail_json(msg="no zone has both the disk {disk} and its instance".format(**given))
    device = present[0]["deviceName"] if present else last(given["device"] or disk["name"])
    if not present:
        body = {"source": disk["selfLink"], "deviceName": device, "autoDelete": False}
        api.change("POST", f"{url}/attachDisk", body)
    module.exit_json(changed=not present, id=disk["id"], server_id=instance["id"], device=device)


if __name__ == "__main__":
    main()
