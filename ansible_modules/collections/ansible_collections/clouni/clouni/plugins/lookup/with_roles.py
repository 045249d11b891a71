# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets an imported playbook use the roles that lie beside the template."""

from __future__ import annotations

import os
from typing import Any

from ansible import constants
from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: with_roles
short_description: Name a playbook to import, and keep the importer's roles in reach
description:
  - An imported playbook looks for roles beside itself, not beside the playbook that imports it.
    This adds the importer's folder C(roles) to the roles path, and returns its terms.
  - It is a lookup because Ansible resolves roles before it loads any other kind of plugin.
options:
  _terms:
    description: The path of the playbook.
    required: true
"""

EXAMPLES = """
- ansible.builtin.import_playbook: "{{ lookup('clouni.clouni.with_roles', '/app/site.yml') }}"
"""

RETURN = """
_raw:
  description: The terms, unchanged.
  type: list
  elements: str
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        roles = os.path.join(self._loader.get_basedir(), "roles")
        constants.DEFAULT_ROLES_PATH = [roles, *constants.DEFAULT_ROLES_PATH]
        return terms
