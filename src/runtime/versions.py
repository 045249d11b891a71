"""Print the versions of the runtime's parts as JSON, with null for each that does not import."""

import json
import platform
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path


def package(name: str, module: str) -> str:
    import_module(module)
    return metadata.version(name)


def collection(name: str, part: str) -> str:
    # Through Ansible's loader, as a collection of the user's takes precedence over the bundle's.
    import_module("ansible.plugins.loader").init_plugin_loader()
    import_module(f"ansible_collections.{name}.plugins.module_utils.{part}")
    folder = Path(import_module(f"ansible_collections.{name}").__path__[0])
    return str(json.loads((folder / "MANIFEST.json").read_bytes())["collection_info"]["version"])


def attempt(version: Callable[[str, str], str], name: str, module: str) -> str | None:
    with suppress(Exception, SystemExit):  # Ansible exits when it dislikes its surroundings.
        return version(name, module)
    return None


versions = {
    "Python": platform.python_version(),
    "ansible-core": attempt(package, "ansible-core", "ansible.cli.playbook"),
    "openstack.cloud": attempt(collection, "openstack.cloud", "openstack"),
    "openstacksdk": attempt(package, "openstacksdk", "openstack"),
    "amazon.aws": attempt(collection, "amazon.aws", "modules"),
    "boto3": attempt(package, "boto3", "boto3"),
    "kubernetes.core": attempt(collection, "kubernetes.core", "k8s.client"),
    "kubernetes SDK": attempt(package, "kubernetes", "kubernetes.dynamic"),
}
print(json.dumps(versions))
