# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which Azure subscription and region the ambient credentials reach."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.azure_arm import region, run

DOCUMENTATION = """
module: azure_identity
short_description: Identify the ambient Azure subscription and region
description:
  - Finds credentials exactly as C(azure.azcollection) modules do, and returns no secret.
  - The region is C(AZURE_LOCATION), or else the profile's C(location).
author: The clouni contributors
extends_documentation_fragment: [azure.azcollection.azure]
"""

EXAMPLES = """
- name: Identify the subscription
  clouni.clouni.azure_identity:
  register: cloud
"""

RETURN = """
identity:
  description: The C(subscription) and the C(region).
  type: dict
  returned: success
"""


def identify(azure: Any) -> dict[str, Any]:
    wanted = region(azure)
    regions = azure.subscription_client.subscriptions.list_locations(azure.subscription_id)
    names = sorted(one.name for one in regions)
    if wanted not in names:
        azure.fail(f"the subscription has no region `{wanted}`; there are {', '.join(names)}")
    return {"identity": {"subscription": azure.subscription_id.lower(), "region": wanted}}


if __name__ == "__main__":
    run(identify, {}, reads_only=True)
