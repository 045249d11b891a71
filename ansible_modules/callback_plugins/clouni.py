# SPDX-License-Identifier: GPL-3.0-or-later
"""The callback that Ansible loads from beside every step's playbook."""

from __future__ import annotations

from ansible.plugins.callback import CallbackBase
from ansible_collections.clouni.clouni.plugins.plugin_utils import hooks

DOCUMENTATION = """
name: clouni
type: aggregate
short_description: Runs a playbook as one operation of a clouni cluster
description:
  - Aims plays for C(all) at the group C(opera), and fails plays for unknown hosts.
  - Makes the folder C(work) beside the playbook the working directory of local commands,
    and the last place where files are looked for.
  - Under clouni's runner, reports tasks, results and the local files that were used.
"""


class CallbackModule(CallbackBase):
    """Only a way in: callback methods can neither fail a run nor see `no_log` results."""

    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "clouni"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        self.disabled = True
        hooks.install()
