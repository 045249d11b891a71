# SPDX-License-Identifier: GPL-3.0-or-later
"""EC2's instance types, in the form of Python Clouni's module of this name."""

from __future__ import annotations

from typing import Any

from ansible_collections.amazon.aws.plugins.module_utils.modules import AnsibleAWSModule

DOCUMENTATION = """
module: ec2_instance_type_info
short_description: List the instance types of an EC2 region
description:
  - Asks EC2, and answers in the form that Python Clouni's artifacts read.
    M(amazon.aws.ec2_instance_type_info) gives all that EC2 says.
author: The clouni contributors
extends_documentation_fragment:
  - amazon.aws.common.modules
  - amazon.aws.region.modules
  - amazon.aws.boto3
options:
  ec2_instance_types_url: {description: No longer used; it gives a warning., type: str}
  default_instance_type_name: {description: No longer used; it gives a warning., type: str}
"""

EXAMPLES = """
- ec2_instance_type_info:
  register: types
"""

RETURN = """
instance_types:
  description:
    - Each has C(apiname), C(name), C(vcpus), C(memory) in GiB, and C(storage) in GB or C(EBSonly).
  type: list
  elements: dict
  returned: success
"""

OBSOLETE = ("ec2_instance_types_url", "default_instance_type_name")


def describe(found: dict[str, Any]) -> dict[str, Any]:
    return {
        "apiname": found["InstanceType"],
        "name": found["InstanceType"],
        "vcpus": found["VCpuInfo"]["DefaultVCpus"],
        "memory": found["MemoryInfo"]["SizeInMiB"] / 1024,
        "storage": found.get("InstanceStorageInfo", {}).get("TotalSizeInGB") or "EBSonly",
    }


def main() -> None:
    options = {name: {"type": "str"} for name in OBSOLETE}
    module = AnsibleAWSModule(argument_spec=options, supports_check_mode=True)
    for name in filter(module.params.get, OBSOLETE):
        module.warn(f"`{name}` has no effect, as the types come from EC2")
    try:
        pages = module.client("ec2").get_paginator("describe_instance_types").paginate()
        found = pages.build_full_result()["InstanceTypes"]
    except Exception as error:
        module.fail_json_aws(error, msg="cannot list the instance types")
    module.exit_json(changed=False, instance_types=[describe(one) for one in found])


if __name__ == "__main__":
    main()
