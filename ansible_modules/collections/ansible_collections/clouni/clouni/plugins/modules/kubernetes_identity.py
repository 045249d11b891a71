# SPDX-License-Identifier: GPL-3.0-or-later
"""Says which Kubernetes cluster the ambient credentials reach."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.clouni.clouni.plugins.module_utils.kubernetes_api import (
    FORBIDDEN,
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: kubernetes_identity
short_description: Identify the ambient Kubernetes cluster
description:
  - Authenticates as C(kubernetes.core) modules do, by C(KUBECONFIG) and the C(K8S_AUTH_) variables.
author: The clouni contributors
requirements:
  - kubernetes
"""

EXAMPLES = """
- clouni.clouni.kubernetes_identity:
  register: cloud
"""

RETURN = """
identity:
  description:
    - C(cluster) is the uid of the namespace C(kube-system), or the server's URL for a user who
      may not read that. C(namespace) is the context's.
  type: dict
  returned: success
"""


def identify(api: Api) -> Object:
    system = api.get("/api/v1/namespaces/kube-system", FORBIDDEN)
    cluster = system["metadata"]["uid"] if system else api.server
    return {"identity": {"cluster": cluster, "namespace": api.default_namespace()}}


if __name__ == "__main__":
    answer(AnsibleModule(argument_spec={}, supports_check_mode=True), identify)
