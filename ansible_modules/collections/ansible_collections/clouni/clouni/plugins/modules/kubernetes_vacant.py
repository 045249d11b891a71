# SPDX-License-Identifier: GPL-3.0-or-later
"""Fails if deleting a namespace, or a definition of custom resources, would delete more."""

from __future__ import annotations

from typing import Iterator

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.clouni.clouni.plugins.module_utils.kubernetes_api import (
    FORBIDDEN,
    NOT_FOUND,
    Api,
    Object,
    answer,
    collection,
    root,
)

DOCUMENTATION = """
module: kubernetes_vacant
short_description: Check that a namespace or a CustomResourceDefinition holds nothing
description:
  - Kubernetes deletes all that is in a namespace, or of a custom kind, along with it.
  - What Kubernetes makes by itself, what another object owns, and kinds that the user may not
    list do not count.
author: The clouni contributors
requirements:
  - kubernetes
options:
  definition:
    description: The manifest of the Namespace or CustomResourceDefinition.
    type: dict
    required: true
"""

EXAMPLES = """
- clouni.clouni.kubernetes_vacant:
    definition: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
"""

RETURN = ""

AUTOMATIC_KINDS = ("Event", "Endpoints", "Lease")
AUTOMATIC_OBJECTS = ("ServiceAccount/default", "ConfigMap/kube-root-ca.crt")
SHOWN = 8


def collections(api: Api, definition: Object) -> Iterator[tuple[str, str]]:
    """Each kind that it may hold, with the path that lists them."""
    name = definition["metadata"]["name"]
    groups = {
        one["name"]: one["preferredVersion"]["groupVersion"] for one in api.get("/apis")["groups"]
    }
    if definition["kind"] != "Namespace":
        plural, _, group = name.partition(".")
        if group in groups:
            yield plural, f"{root(groups[group])}/{plural}"
        return
    for version in ["v1", *groups.values()]:
        for resource in api.resources(version):
            is_held = resource["namespaced"] and {"list", "delete"} <= set(resource["verbs"])
            if is_held and resource["kind"] not in AUTOMATIC_KINDS:
                yield resource["kind"], collection(version, resource, name)


def check(module: AnsibleModule, api: Api) -> Object:
    held = [
        f"{kind}/{item['metadata']['name']}"
        for kind, path in collections(api, module.params["definition"])
        for item in api.get(path, FORBIDDEN, NOT_FOUND).get("items", [])
        if not {"ownerReferences", "deletionTimestamp"} & item["metadata"].keys()
    ]
    held = [name for name in held if name not in AUTOMATIC_OBJECTS]
    if held:
        module.fail_json(
            msg=f"it still holds {', '.join(held[:SHOWN])}{', ...' * (len(held) > SHOWN)}, "
            "which would be deleted with it\nDelete those, or leave it with `clouni forget`."
        )
    return {}


def main() -> None:
    options = {"definition": {"type": "dict", "required": True}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    answer(module, lambda api: check(module, api))


if __name__ == "__main__":
    main()
