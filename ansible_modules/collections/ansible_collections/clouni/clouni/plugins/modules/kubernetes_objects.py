# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads Kubernetes objects of any kinds, and says why each is not ready."""

from __future__ import annotations

import base64
from typing import Iterator

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.clouni.clouni.plugins.module_utils.kubernetes_api import (
    FORBIDDEN,
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: kubernetes_objects
short_description: Read Kubernetes objects and their readiness
description:
  - Reads objects of several kinds in one call, and gives the reason of the pod that keeps a
    workload from being ready. C(kubernetes.core.k8s_info) does neither.
  - An object that does not exist is left out. Any other error fails the task.
author: The clouni contributors
requirements:
  - kubernetes
options:
  objects:
    description:
      - Each has C(apiVersion), C(kind), C(name), a C(title) to return it under, and perhaps a
        C(namespace), which is otherwise the context's.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = """
- clouni.clouni.kubernetes_objects:
    objects: [{apiVersion: apps/v1, kind: Deployment, name: web, title: web}]
"""

RETURN = """
objects:
  description:
    - Each has C(id), C(name) (the title), C(mark), C(manifest), C(cause), and a C(status) that is
      C(Ready), C(Failed), or what it waits for.
  type: list
  elements: dict
  returned: success
"""

MARK = "clouni/mark"
READY = "Ready"
FAILED = "Failed"


def condition(status: Object, kind: str) -> Object:
    return next((one for one in status.get("conditions") or [] if one.get("type") == kind), {})


def holds(status: Object, kind: str) -> bool:
    return condition(status, kind).get("status") == "True"


def explain(state: Object) -> str:
    return ": ".join(filter(None, (state.get("reason"), state.get("message"))))


def rollout(kind: str, spec: Object, status: Object) -> str:
    if kind == "DaemonSet":
        wanted = present = status.get("desiredNumberScheduled", 0)
        ready, updated = status.get("numberAvailable", 0), status.get("updatedNumberScheduled", 0)
    else:
        wanted, present = spec["replicas"], status.get("replicas", 0)
        ready, updated = status.get("availableReplicas", 0), status.get("updatedReplicas", 0)
    strategy = spec.get("updateStrategy", {})
    is_held = strategy.get("type") == "OnDelete" or strategy.get("rollingUpdate", {}).get(
        "partition"
    )
    if kind == "ReplicaSet" or is_held or spec.get("paused"):
        updated = wanted
    if ready == updated == present == wanted:
        return READY
    return f"{ready} of {wanted} pods are ready" + (
        f", {updated} updated" if updated < wanted else ""
    )


def readiness(found: Object) -> str:
    kind, metadata = found["kind"], found["metadata"]
    spec, status = found.get("spec"), found.get("status")
    status = status if isinstance(status, dict) else {}
    is_built_in = "." not in found["apiVersion"]
    is_workload = is_built_in and kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
    observed = status.get("observedGeneration", 0 if is_workload else None)
    if "deletionTimestamp" in metadata:
        return "terminating"
    if isinstance(observed, int) and observed < metadata.get("generation", 0):
        return "not yet seen by its controller"
    if is_workload:
        return rollout(kind, spec or {}, status)
    if is_built_in and kind == "Job":
        is_done = holds(status, "Complete") or holds(status, "Suspended")
        return READY if is_done else FAILED if holds(status, "Failed") else "running"
    if is_built_in and kind == "Pod":
        is_ready = holds(status, "Ready") or status.get("phase") == "Succeeded"
        return READY if is_ready else FAILED if status.get("phase") == "Failed" else "not ready"
    if kind == "CustomResourceDefinition":
        return READY if holds(status, "Established") else "not established"
    return READY if holds(status, "Ready") or not condition(status, "Ready") else "not ready"


def troubles(pod: Object) -> Iterator[str]:
    status = pod.get("status", {})
    scheduled = condition(status, "PodScheduled")
    states = [scheduled] if scheduled.get("status") == "False" else []
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        state = container.get("state", {})
        states += [state["waiting"]] if "waiting" in state else []
        states += [state["terminated"]] if state.get("terminated", {}).get("exitCode") else []
    if not holds(status, "Ready"):
        states += [condition(status, "Ready")]
    return (f"pod {pod['metadata']['name']}: {reason}" for reason in map(explain, states) if reason)


def cause(api: Api, found: Object) -> str:
    """That of one of its pods, or else what its own conditions say."""
    status, selector = found.get("status", {}), found.get("spec", {}).get("selector")
    pods = [found] if found["kind"] == "Pod" else []
    if isinstance(selector, dict) and selector.get("matchLabels"):
        labels = ",".join(map("=".join, selector["matchLabels"].items()))
        path = f"/api/v1/namespaces/{found['metadata'].get('namespace')}/pods"
        pods = api.get(path, FORBIDDEN, label_selector=labels).get("items", [])
    own = (explain(condition(status, kind)) for kind in ("ReplicaFailure", "Failed", "Ready"))
    return next((trouble for pod in pods for trouble in troubles(pod)), next(filter(None, own), ""))


def describe(api: Api, title: str, found: Object) -> Object:
    metadata, status = found["metadata"], readiness(found)
    why = cause(api, found) if status not in (READY, "terminating") else ""
    metadata.pop("managedFields", None)
    if (found["apiVersion"], found["kind"]) == ("v1", "Secret"):
        # The server keeps only `data`, whichever of the two was sent.
        found["stringData"] = {
            key: base64.b64decode(value).decode(errors="replace")
            for key, value in found.get("data", {}).items()
        }
    return {
        "id": metadata["uid"],
        "name": title,
        "mark": metadata.get("annotations", {}).get(MARK, ""),
        "status": f"{status}; {why}" if why and status != FAILED else status,
        "cause": why,
        "manifest": found,
    }


def read(api: Api, wanted: list[Object]) -> Iterator[Object]:
    default = api.default_namespace()
    for one in wanted:
        namespace = one.get("namespace") or default
        found = api.find(one["apiVersion"], one["kind"], namespace, one["name"])
        if found:
            # The server drops the namespace of a kind that has none, which is no difference.
            found["metadata"].setdefault("namespace", one.get("namespace"))
            yield describe(api, one["title"], found)


def main() -> None:
    options = {"objects": {"type": "list", "elements": "dict", "default": []}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    answer(module, lambda api: {"objects": list(read(api, module.params["objects"]))})


if __name__ == "__main__":
    main()
