# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading a Kubernetes API with the credentials that `kubernetes.core` would use."""

from __future__ import annotations

import importlib
import json
import os
from pathlib import Path
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule, missing_required_lib
from ansible_collections.kubernetes.core.plugins.module_utils.k8s.client import get_api_client

Object = Dict[str, Any]

NOT_FOUND = 404
FORBIDDEN = 403
TIMEOUT = 30
POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Api:
    def __init__(self) -> None:
        client = get_api_client()
        self.server = str(client.configuration.host)
        self._client = client.client
        self._served: dict[str, list[Object]] = {}

    def get(self, path: str, *excused: int, **query: str) -> Object:
        """Empty if the answer has one of the `excused` statuses."""
        try:
            response = self._client.request(
                "GET", path, serialize=False, _request_timeout=TIMEOUT, **query
            )
        except Exception as error:
            if getattr(error, "status", None) in excused:
                return {}
            raise
        answer: Object = json.loads(response.data)
        return answer

    def resources(self, api_version: str) -> list[Object]:
        """Asks afresh: `kubernetes.core` takes an API that does not answer for one that is gone."""
        if api_version not in self._served:
            served = self.get(root(api_version), NOT_FOUND).get("resources", [])
            self._served[api_version] = [one for one in served if "/" not in one["name"]]
        return self._served[api_version]

    def find(self, api_version: str, kind: str, namespace: str, name: str) -> Object:
        """Empty if there is none. An object outlives the version of the API that made it."""
        group = api_version.rpartition("/")[0]
        versions = [api_version]
        if group and not any(one["kind"] == kind for one in self.resources(api_version)):
            listed = self.get(f"/apis/{group}", NOT_FOUND).get("versions", [])
            versions = [version["groupVersion"] for version in listed]
        for version in versions:
            for resource in self.resources(version):
                if resource["kind"] == kind:
                    return self.get(f"{collection(version, resource, namespace)}/{name}", NOT_FOUND)
        return {}

    def default_namespace(self) -> str:
        config = importlib.import_module("kubernetes.config")
        file, name = os.getenv("K8S_AUTH_KUBECONFIG"), os.getenv("K8S_AUTH_CONTEXT")
        if not (file or name) and os.getenv("KUBERNETES_SERVICE_HOST") and POD_NAMESPACE.exists():
            return POD_NAMESPACE.read_text().strip()
        try:
            loader = config.kube_config.KubeConfigMerger(
                file or config.KUBE_CONFIG_DEFAULT_LOCATION
            )
            contexts = loader.config["contexts"]
            context = contexts.get_with_name(name or loader.config["current-context"])
        except (config.ConfigException, TypeError):  # The credentials are in the environment.
            return "default"
        return str(context["context"].safe_get("namespace") or "default")


def root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def collection(api_version: str, resource: Object, namespace: str) -> str:
    scope = f"/namespaces/{namespace}" if resource["namespaced"] else ""
    return f"{root(api_version)}{scope}/{resource['name']}"


def answer(module: AnsibleModule, ask: Callable[[Api], Object]) -> None:
    """Ends the module with what `ask` returns."""
    try:
        importlib.import_module("kubernetes")
    except ImportError:
        module.fail_json(msg=missing_required_lib("kubernetes"))
    try:
        result = ask(Api())
    except Exception as error:
        said = getattr(error, "summary", error.__str__)()
        module.fail_json(msg=f"cannot ask Kubernetes: {said}")
    module.exit_json(changed=False, **result)
