"""Print the versions of the runtime's parts as JSON, with null for each that does not import."""

import json
import platform
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path


def ansible_core() -> str:
    import_module("ansible.cli.playbook")
    return metadata.version("ansible-core")


def collection(name: str, part: str) -> str:
    # Through Ansible's loader, as a collection of the user's takes precedence over the bundle's.
    import_module("ansible.plugins.loader").init_plugin_loader()
    import_module(f"ansible_collections.{name}.plugins.module_utils.{part}")
    folder = Path(import_module(f"ansible_collections.{name}").__path__[0])
    return str(json.loads((folder / "MANIFEST.json").read_bytes())["collection_info"]["version"])


def openstack_cloud() -> str:
    return collection("openstack.cloud", "openstack")


def amazon_aws() -> str:
    return collection("amazon.aws", "modules")


def boto3() -> str:
    import_module("boto3")
    return metadata.version("boto3")


def kubernetes_core() -> str:
    return collection("kubernetes.core", "k8s.client")


def kubernetes() -> str:
    import_module("kubernetes.dynamic")
    return metadata.version("kubernetes")


def openstacksdk() -> str:
    import_module("openstack")
    return metadata.version("openstacksdk")


def attempt(version: Callable[[], str]) -> str | None:
    with suppress(Exception, SystemExit):  # Ansible exits when it dislikes its surroundings.
        return version()
    return None


parts = (
    ansible_core,
    openstack_cloud,
    openstacksdk,
    amazon_aws,
    boto3,
    kubernetes_core,
    kubernetes,
)
versions = {part.__name__: attempt(part) for part in parts}
print(json.dumps({"python": platform.python_version(), **versions}))
