# SPDX-License-Identifier: GPL-3.0-or-later
"""Pick the object of which one field holds all the given texts."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.matching import Test, pick

DOCUMENTATION = """
module: contains
short_description: Pick the object of which one field holds all the given texts
description: Does what Python Clouni's module of this name does.
author: The clouni contributors
extends_documentation_fragment: clouni.clouni.matching
options:
  input_args:
    description: A list of fields, then a text or a list or map of texts. Case is ignored.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = """
- contains:
    input_facts: "{{ images }}"
    input_args: [[name, properties], [ubuntu, "22.04"]]
  register: found
"""

RETURN = """
matched_object:
  description: The object that matches.
  type: dict
  returned: success
"""


def make_test(arguments: list[Any]) -> Test:
    fields, wanted = arguments
    words = [str(word).lower() for word in listed(wanted)]
    return lambda one: any(
        all(word in str(one[field]).lower() for word in words)
        for field in listed(fields)
        if field in one
    )


def listed(given: Any) -> list[Any]:
    if isinstance(given, dict):
        return list(given.values())
    return given if isinstance(given, list) else [given]


if __name__ == "__main__":
    pick(make_test)
