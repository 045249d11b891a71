# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which AWS account and region the ambient credentials reach."""

from __future__ import annotations

import importlib

from ansible_collections.amazon.aws.plugins.module_utils.modules import AnsibleAWSModule

DOCUMENTATION = """
module: aws_identity
short_description: Identify the ambient AWS account and region
description:
  - Finds credentials and a region exactly as C(amazon.aws) modules do.
  - Needs no permission, and returns no secret.
author: The clouni contributors
extends_documentation_fragment:
  - amazon.aws.common.modules
  - amazon.aws.region.modules
  - amazon.aws.boto3
"""

EXAMPLES = """
- name: Identify the account
  clouni.clouni.aws_identity:
  register: cloud
"""

RETURN = """
identity:
  description: The C(account) and the C(region).
  type: dict
  returned: success
"""

NO_REGION = "no AWS region: set AWS_REGION, or `region` in the profile"
NO_CREDENTIALS = "no AWS credentials: name a profile with `--cloud`, or set AWS_ACCESS_KEY_ID"


def main() -> None:
    module = AnsibleAWSModule(argument_spec={}, supports_check_mode=True)
    errors = importlib.import_module("botocore.exceptions")
    if not module.region:
        module.fail_json(msg=NO_REGION)
    try:
        account = module.client("sts").get_caller_identity()["Account"]
    except errors.NoCredentialsError:
        module.fail_json(msg=NO_CREDENTIALS)
    except (errors.BotoCoreError, errors.ClientError) as error:
        module.fail_json(msg=f"cannot log in to AWS: {error}")
    module.exit_json(changed=False, identity={"account": account, "region": module.region})


if __name__ == "__main__":
    main()
