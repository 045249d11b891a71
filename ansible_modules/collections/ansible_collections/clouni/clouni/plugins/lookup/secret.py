# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a secret input of the running operation."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils import channel

DOCUMENTATION = """
name: secret
short_description: Read a secret input of a clouni operation
description:
  - Under clouni, secrets arrive over a socket and are in no file, argument or environment.
  - When a saved playbook is run by hand, they are read from the JSON object in the
    environment variable C(CLOUNI_SECRETS).
options:
  _terms:
    description: The names of the secrets.
    required: true
"""

EXAMPLES = """
- name: Set the password
  ansible.builtin.command:
    cmd: chpasswd
    stdin: "app:{{ lookup('clouni.clouni.secret', 'password') }}"
"""

RETURN = """
_raw:
  description: Each secret's value, with its JSON type. It is never templated.
  type: list
  elements: raw
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        supervisor = channel.current()
        secrets = supervisor.secrets if supervisor else _from_environment()
        for name in terms:
            if name not in secrets:
                hint = f'; to run by hand, set CLOUNI_SECRETS to {{"{name}": VALUE}}'
                raise AnsibleError(f"secret `{name}` was not given{'' if supervisor else hint}")
        return [secrets[name] for name in terms]


def _from_environment() -> dict[str, Any]:
    try:
        secrets = json.loads(os.environ.get("CLOUNI_SECRETS", "{}"))
    except ValueError:
        secrets = None
    if not isinstance(secrets, dict):
        raise AnsibleError("CLOUNI_SECRETS must hold a JSON object of names and values")
    return secrets
