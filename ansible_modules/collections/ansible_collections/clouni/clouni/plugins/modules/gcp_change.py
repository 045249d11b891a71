# SPDX-License-Identifier: GPL-3.0-or-later
"""Changes a GCP object in place, and waits for the outcome."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import BUCKETS, Api
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_change
short_description: Change one part of a GCP object
description:
  - The modules of C(google.cloud) do not notice what has to be removed, undo what they are not told
    of, or report success without waiting for a change.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  id: {description: The object's id., type: str, required: true}
  zone: {description: That of an instance or a disk., type: str}
  part:
    description:
      - C(firewall) and C(bucket) take a JSON merge patch, and C(disk_size) a number of GiB.
      - The rest are parts of an instance. C(labels) are added to those that it has, C(tags) replace
        its own, and C(public_address) is an address or null.
    type: str
    required: true
    choices: [firewall, bucket, disk_size, labels, tags, public_address]
  value: {description: What the part is to be., type: raw}
  dropped: {description: The labels to remove., type: dict, default: {}}
"""

EXAMPLES = """
- clouni.clouni.gcp_change: {id: "4711", zone: us-central1-a, part: disk_size, value: 20}
"""


def instance_url(api: Api) -> str:
    return "{root}/zones/{zone}/instances/{id}".format(root=api.root, **api.module.params)


def firewall(api: Api, patch: dict[str, Any]) -> None:
    api.change("PATCH", f"{api.root}/global/firewalls/{api.module.params['id']}", patch)


def bucket(api: Api, patch: dict[str, Any]) -> None:
    api.change("PATCH", f"{BUCKETS}/{api.module.params['id']}", patch)


def disk_size(api: Api, size: int) -> None:
    url = "{root}/zones/{zone}/disks/{id}".format(root=api.root, **api.module.params)
    if int(api.get(url)["sizeGb"]) != size:
        api.change("POST", f"{url}/resize", {"sizeGb": str(size)})


def labels(api: Api, wanted: dict[str, str]) -> None:
    instance, dropped = api.get(instance_url(api)), api.module.params["dropped"]
    kept = {key: value for key, value in instance.get("labels", {}).items() if key not in dropped}
    body = {"labels": {**kept, **wanted}, "labelFingerprint": instance["labelFingerprint"]}
    api.change("POST", f"{instance_url(api)}/setLabels", body)


def tags(api: Api, wanted: list[str]) -> None:
    body = {"items": wanted, "fingerprint": api.get(instance_url(api))["tags"]["fingerprint"]}
    api.change("POST", f"{instance_url(api)}/setTags", body)


def public_address(api: Api, wanted: str | None) -> None:
    url = instance_url(api)
    nic = api.get(url)["networkInterfaces"][0]
    where = {"networkInterface": nic["name"]}
    for present in nic.get("accessConfigs", []):
        if wanted and present.get("natIP") == wanted:
            return
        api.change("POST", f"{url}/deleteAccessConfig", accessConfig=present["name"], **where)
    if wanted:
        body = {"name": "external-nat", "type": "ONE_TO_ONE_NAT", "natIP": wanted}
        api.change("POST", f"{url}/addAccessConfig", body, **where)


def main() -> None:
    changes = (firewall, bucket, disk_size, labels, tags, public_address)
    parts: dict[str, Any] = {change.__name__: change for change in changes}
    options = {
        "id": {"type": "str", "required": True},
        "zone": {"type": "str"},
        "part": {"type": "str", "required": True, "choices": list(parts)},
        "value": {"type": "raw"},
        "dropped": {"type": "dict", "default": {}},
    }
    module = GcpModule(argument_spec=options)
    parts[module.params["part"]](Api(module), module.params["value"])
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
