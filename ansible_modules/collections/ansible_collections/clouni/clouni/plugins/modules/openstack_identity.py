# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which OpenStack project the ambient credentials reach. Python 3.8 and later."""

from __future__ import annotations

import importlib
from typing import Any

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

DOCUMENTATION = """
module: openstack_identity
short_description: Identify the ambient OpenStack cloud
description:
  - Authenticates as C(openstack.cloud) modules do, by C(OS_CLOUD) or the other C(OS_) variables.
  - Returns no secret.
author: The clouni contributors
requirements:
  - openstacksdk
options:
  cloud:
    description: An entry of C(clouds.yaml) to use instead of the ambient cloud.
    type: str
"""

EXAMPLES = """
- name: Identify the cloud
  clouni.clouni.openstack_identity:
  register: cloud
"""

RETURN = """
identity:
  description: The C(auth_url), C(project_id), C(user_id) and C(region), which may be null.
  type: dict
  returned: success
"""

NO_CREDENTIALS = (
    "no OpenStack credentials: set OS_CLOUD to an entry of clouds.yaml, "
    "or source the project's openrc file"
)


def identify(connection: Any) -> dict[str, str | None]:
    session = connection.session
    return {
        "auth_url": connection.config.get_auth_args().get("auth_url"),
        "project_id": session.get_project_id(),
        "user_id": session.get_user_id(),
        "region": connection.config.get_region_name() or None,
    }


def main() -> None:
    module = AnsibleModule(argument_spec={"cloud": {"type": "str"}}, supports_check_mode=True)
    try:
        sdk = importlib.import_module("openstack")
        auth_errors = importlib.import_module("keystoneauth1.exceptions")
    except ImportError:
        module.fail_json(msg=missing_required_lib("openstacksdk"))
    try:
        identity = identify(sdk.connect(cloud=module.params["cloud"]))
    except auth_errors.MissingRequiredOptions as error:
        module.fail_json(msg=f"{NO_CREDENTIALS} ({error})")
    except (sdk.exceptions.SDKException, auth_errors.ClientException) as error:
        module.fail_json(msg=f"cannot log in to OpenStack: {error}")
    module.exit_json(changed=False, identity=identity)


if __name__ == "__main__":
    main()
