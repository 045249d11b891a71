# SPDX-License-Identifier: GPL-3.0-or-later
"""Fails if any project has a bucket of this name."""

from __future__ import annotations

from ansible_collections.clouni.clouni.plugins.module_utils.gcp_api import BUCKETS, Api
from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpModule

DOCUMENTATION = """
module: gcp_bucket_vacant
short_description: Check that a name is free for a Cloud Storage bucket
description:
  - M(google.cloud.gcp_storage_bucket) would overwrite the settings of another project's bucket.
author: The clouni contributors
extends_documentation_fragment:
  - google.cloud.gcp
options:
  name: {description: The bucket's name., type: str, required: true}
"""

EXAMPLES = """
- clouni.clouni.gcp_bucket_vacant: {name: shop-pictures}
"""


def main() -> None:
    options = {"name": {"type": "str", "required": True}}
    module = GcpModule(argument_spec=options, supports_check_mode=True)
    name = module.params["name"]
    if Api(module).find(f"{BUCKETS}/{name}"):
        module.fail_json(msg=f"the name `{name}` is taken, as all projects share buckets' names")
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
