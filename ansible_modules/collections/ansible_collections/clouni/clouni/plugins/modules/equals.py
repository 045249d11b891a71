# SPDX-License-Identifier: GPL-3.0-or-later
"""Pick the object whose fields have given values."""

from __future__ import annotations

from typing import Any

from ansible_collections.clouni.clouni.plugins.module_utils.matching import Test, pick

DOCUMENTATION = """
module: equals
short_description: Pick the object whose fields have given values
description: Does what Python Clouni's module of this name does.
author: The clouni contributors
extends_documentation_fragment: clouni.clouni.matching
options:
  input_args:
    description: A field, its value, another field, its value and so on.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = """
- equals:
    input_facts: "{{ flavors }}"
    input_args: [vcpus, 2, ram, 4096]
  register: found
"""

RETURN = """
matched_object:
  description: The object that matches.
  type: dict
  returned: success
"""


def make_test(arguments: list[Any]) -> Test:
    if len(arguments) % 2:
        raise ValueError("each field needs a value")
    pairs = list(zip(arguments[::2], arguments[1::2]))
    return lambda one: all(field in one and one[field] == value for field, value in pairs)


if __name__ == "__main__":
    pick(make_test)
