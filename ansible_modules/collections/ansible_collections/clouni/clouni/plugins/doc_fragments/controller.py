# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that the modules for one object of an Automation Controller share."""


class ModuleDocFragment:
    DOCUMENTATION = """
requirements:
  - awx.awx
options:
  kind:
    description: What it is.
    type: str
    choices: [inventories, groups, hosts]
    required: true
  within:
    description: The id of its inventory or, for an inventory, of its organization.
    type: str
    required: true
"""

    NAMED = """
options:
  name:
    description: Its name.
    type: str
    required: true
  mark:
    description: The mark that the cluster gives it.
    type: str
    default: ""
"""
