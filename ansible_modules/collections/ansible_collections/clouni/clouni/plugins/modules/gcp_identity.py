# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which GCP project and region the ambient credentials and settings reach."""

from __future__ import annotations

from ansible.module_utils.basic import env_fallback
from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import Api
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_identity
short_description: Identify the ambient GCP project and region
description:
  - Finds credentials and a project exactly as C(google.cloud) modules do, and tries them.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  region: {description: By default that of E(GCP_REGION)., type: str}
"""

EXAMPLES = """
- clouni.clouni.gcp_identity:
  register: cloud
"""

RETURN = """
identity:
  description: The C(project) and the C(region).
  type: dict
  returned: success
"""

NO_REGION = (
    "no GCP region: set CLOUDSDK_COMPUTE_REGION, or run `gcloud config set compute/region NAME`"
)


def main() -> None:
    options = {"region": {"type": "str", "fallback": (env_fallback, ["GCP_REGION"])}}
    module = GcpModule(argument_spec=options, supports_check_mode=True)
    api = Api(module)
    if not module.params["region"]:
        module.fail_json(msg=NO_REGION)
    # The link has the project's id, even if its number was given.
    link = api.get(f"{api.root}/regions/{module.params['region']}")["selfLink"]
    project, _, region = link.split("/")[-3:]
    module.exit_json(changed=False, identity={"project": project, "region": region})


if __name__ == "__main__":
    main()
