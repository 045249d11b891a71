# SPDX-License-Identifier: GPL-3.0-or-later
"""What a GCP region offers, in the form in which every cloud's images and flavors are chosen."""

from __future__ import annotations

import re
from typing import Any

from ansible.module_utils.basic import env_fallback
from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import COMPUTE, Api, last
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_offers
short_description: List the zones, machine types or images that a GCP region offers
description:
  - C(google.cloud) lists neither zones nor machine types, and finds no image by its family.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  kind: {description: What to list., type: str, required: true, choices: [zones, flavors, images]}
  region: {description: By default that of E(GCP_REGION)., type: str}
  zone: {description: The zone to mark as the default. By default that of E(GCP_ZONE)., type: str}
  pattern: {description: A regular expression for the names of machine types., type: str}
  publishers:
    description: The projects whose images count, besides the project itself.
    type: list
    elements: str
    default: []
  names:
    description:
      - If given, only these are looked up, and each is returned under the name that was given.
      - An image is named as C(NAME), C(FAMILY), C(PROJECT/NAME), C(PROJECT/FAMILY) or by its URL.
    type: list
    elements: str
"""

EXAMPLES = """
- clouni.clouni.gcp_offers: {kind: images, names: [debian-cloud/debian-12]}
  register: found
"""

RETURN = """
resources:
  description: Each has an C(id) and a C(name).
  type: list
  elements: dict
  returned: success
"""

# The plain families. Others are minimal, or paid for, or made for one product.
FAMILY = re.compile(
    r"(?P<distro>ubuntu|debian|rocky|almalinux|rhel|centos)(-linux|-stream)?-(?P<version>\d+)"
    r"(-lts)?(-amd64|-arm64)?"
)
NAME = "[a-z][-a-z0-9]{0,62}"
IMAGE = re.compile(
    rf"(https://[\w.]+/compute/v1/)?(projects/)?((?P<project>[-\w.:]+)/)?"
    rf"(global/images/)?(family/)?(?P<name>{NAME})"
)


def architecture(item: dict[str, Any]) -> str:
    return "arm64" if item.get("architecture") == "ARM64" else "x86_64"


def zones(api: Api) -> list[str]:
    region = api.get(f"{api.root}/regions/{api.module.params['region']}")
    return sorted(map(last, region["zones"]))


def flavors(api: Api, pattern: str, names: list[str] | None) -> list[dict[str, Any]]:
    offered: dict[str, dict[str, Any]] = {}
    for zone in zones(api):
        url = f"{api.root}/zones/{zone}/machineTypes"
        if names is None:
            found = api.listed(url, filter=f"name eq {pattern}")
        else:
            asked = (api.find(f"{url}/{name}") for name in names if re.fullmatch(NAME, name))
            found = [item for item in asked if item]
        for item in found:
            flavor = {
                "id": item["name"],
                "name": item["name"],
                "vcpus": item["guestCpus"],
                "ram": item["memoryMb"],
                "architectures": [architecture(item)],
                "burstable_performance_supported": item.get("isSharedCpu", False),
                "zones": [],
            }
            offered.setdefault(item["name"], flavor)["zones"].append(zone)
    return list(offered.values())


def image(item: dict[str, Any], name: str) -> dict[str, Any]:
    is_withdrawn = item.get("deprecated", {}).get("state") in ("OBSOLETE", "DELETED")
    described = {
        "id": item["selfLink"],
        "name": name,
        "status": "active" if item["status"] == "READY" and not is_withdrawn else "unusable",
        "created_at": item["creationTimestamp"],
        "architecture": architecture(item),
        "min_disk": int(item.get("diskSizeGb", 0)),
    }
    if family := FAMILY.fullmatch(item.get("family", "")):
        distro, version = family["distro"], family["version"]
        version = f"{version[:2]}.{version[2:]}" if distro == "ubuntu" else version
        described.update(os_distro=distro, os_version=version)
    return described


def current_images(api: Api, projects: list[str]) -> list[dict[str, Any]]:
    found = []
    for project in projects:
        url = f"{COMPUTE}/projects/{project}/global/images"
        for item in api.listed(url, filter="deprecated.state != DEPRECATED"):
            if project == api.project or FAMILY.fullmatch(item.get("family", "")):
                found.append(image(item, item["name"]))
    return found


def named_image(api: Api, projects: list[str], name: str) -> dict[str, Any] | None:
    if not (parts := IMAGE.fullmatch(name)):
        return None
    for project in [parts["project"]] if parts["project"] else projects:
        for folder in ("images", "images/family"):
            if item := api.find(f"{COMPUTE}/projects/{project}/global/{folder}/{parts['name']}"):
                return image(item, name)
    return None


def main() -> None:
    options = {
        "kind": {"type": "str", "required": True, "choices": ["zones", "flavors", "images"]},
        "region": {"type": "str", "fallback": (env_fallback, ["GCP_REGION"])},
        "zone": {"type": "str", "fallback": (env_fallback, ["GCP_ZONE"])},
        "pattern": {"type": "str"},
        "publishers": {"type": "list", "elements": "str", "default": []},
        "names": {"type": "list", "elements": "str"},
    }
    module = GcpModule(argument_spec=options, supports_check_mode=True)
    api, given = Api(module), module.params
    projects = [api.project, *given["publishers"]]
    found: list[dict[str, Any]]
    if given["kind"] == "zones":
        names = zones(api)
        if given["zone"] and given["zone"] not in names:
            module.fail_json(msg=f"there is no zone `{given['zone']}`, only {', '.join(names)}")
        found = [{"id": name, "name": name, "is_default": name == given["zone"]} for name in names]
    elif given["kind"] == "flavors":
        found = flavors(api, given["pattern"] or ".*", given["names"])
    elif given["names"] is None:
        found = current_images(api, projects)
    else:
        found = [it for name in given["names"] if (it := named_image(api, projects, name))]
    module.exit_json(changed=False, resources=found)


if __name__ == "__main__":
    main()
