# SPDX-License-Identifier: GPL-3.0-or-later
"""Lists the images and the machine sizes that an Azure region offers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import (
    region,
    run,
    unless_missing,
)

DOCUMENTATION = """
module: azure_offers
short_description: List an Azure region's images or machine sizes
description:
  - The region is the one that M(clouni.clouni.azure_identity) gives.
  - What the region does not offer to the subscription is left out.
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
options:
  images:
    description:
      - Marketplace images of Linux, each a map with the C(name) C(publisher:offer:sku:version).
        The version may be C(latest). Its other entries are returned as they are.
    type: list
    elements: dict
  sizes:
    description: Regular expressions, one of which a size's whole name must match.
    type: list
    elements: str
"""

EXAMPLES = """
- name: Find the newest Debian 12
  clouni.clouni.azure_offers:
    images: [{name: "Debian:debian-12:12-gen2:latest"}]
"""

RETURN = """
objects:
  description: The images, each with its exact version in C(id), and then the sizes.
  type: list
  elements: dict
  returned: success
"""

SKUS_API_VERSION = "2021-07-01"
ARCHITECTURES = {"x64": "x86_64", "arm64": "arm64"}


def image(images: Any, place: str, wanted: dict[str, Any]) -> dict[str, Any] | None:
    *product, version = wanted["name"].split(":")
    versions = [one.name for one in unless_missing(lambda: images.list(place, *product)) or []]
    if version == "latest" and versions:
        version = max(versions, key=lambda name: [int(n) for n in re.findall(r"\d+", name)])
    if version not in versions:
        return None
    found = {**wanted, "id": ":".join([*product, version]), "status": "available"}
    if "architecture" in wanted:
        return found
    details = images.get(place, *product, version)
    found["architecture"] = ARCHITECTURES.get((details.architecture or "x64").lower())
    return found if details.os_disk_image.operating_system == "Linux" else None


def sizes_in(skus: Any, place: str, patterns: list[str]) -> Iterator[dict[str, Any]]:
    for sku in skus.list(filter=f"location eq '{place}'"):
        is_withheld = any(limit.type == "Location" for limit in sku.restrictions or [])
        is_wanted = any(re.fullmatch(pattern, sku.name) for pattern in patterns)
        if sku.resource_type != "virtualMachines" or is_withheld or not is_wanted:
            continue
        has = {capability.name: capability.value for capability in sku.capabilities}
        yield {
            "id": sku.name,
            "name": sku.name,
            "vcpus": int(has.get("vCPUsAvailable") or has["vCPUs"]),
            "ram": int(float(has["MemoryGB"]) * 1024),
            "architectures": [ARCHITECTURES.get(has.get("CpuArchitectureType", "x64").lower())],
            "burstable_performance_supported": sku.name.startswith("Standard_B"),
        }


def offers(
    azure: Any, images: list[dict[str, Any]] | None, sizes: list[str] | None
) -> dict[str, Any]:
    place, compute = region(azure), azure.compute_client
    found: list[dict[str, Any]] = []
    if images:
        listed = compute.virtual_machine_images
        # The first logs in for all.
        first = image(listed, place, images[0])
        with ThreadPoolExecutor(8) as pool:
            others = pool.map(lambda wanted: image(listed, place, wanted), images[1:])
            found += filter(None, [first, *others])
    if sizes:
        client = azure.get_mgmt_svc_client(type(compute), api_version=SKUS_API_VERSION)
        found += sizes_in(client.resource_skus, place, sizes)
    return {"objects": found}


if __name__ == "__main__":
    lists = {"images": "dict", "sizes": "str"}
    options = {name: {"type": "list", "elements": kind} for name, kind in lists.items()}
    run(offers, options, reads_only=True)
