# SPDX-License-Identifier: GPL-3.0-or-later
"""The documentation that `equals`, `contains` and `ip_contains` share."""


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  input_facts:
    description: The objects to choose from.
    type: list
    elements: dict
    required: true
notes:
  - The task fails if no object matches. Of several, it takes the last and warns.
"""
