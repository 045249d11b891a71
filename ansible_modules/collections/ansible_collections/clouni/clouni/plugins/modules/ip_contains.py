# SPDX-License-Identifier: GPL-3.0-or-later
"""Pick the object whose range of addresses holds an address."""

from __future__ import annotations

from ipaddress import ip_address
from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.matching import Test, pick

DOCUMENTATION = """
module: ip_contains
short_description: Pick the object whose range of addresses holds an address
description: Does what Python Clouni's module of this name does.
author: The clouni contributors
extends_documentation_fragment: clouni.clouni.matching
options:
  input_args:
    description: The field of the first address, that of the last, and the address.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = """
- ip_contains:
    input_facts: "{{ subnet.allocation_pools }}"
    input_args: [start, end, 192.0.2.7]
  register: found
"""

RETURN = """
matched_object:
  description: The object that matches.
  type: dict
  returned: success
"""


def make_test(arguments: list[Any]) -> Test:
    first, last, text = arguments
    address = ip_address(text)

    def holds(one: dict[str, Any]) -> bool:
        try:
            start, end = ip_address(one[first]), ip_address(one[last])
        except (KeyError, ValueError):
            return False
        return start.version == address.version and int(start) <= int(address) <= int(end)

    return holds


if __name__ == "__main__":
    pick(make_test)
