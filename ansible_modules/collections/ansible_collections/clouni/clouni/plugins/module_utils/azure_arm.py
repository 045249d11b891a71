# SPDX-License-Identifier: GPL-3.0-or-later
"""Azure's clients with the credentials that `azure.azcollection` finds, and its ids in one form."""

from __future__ import annotations

import configparser
import importlib
import os
from collections.abc import Callable
from typing import Any

from ansible_collections.azure.azcollection.plugins.module_utils.azure_rm_common import (
    AzureRMModuleBase,
    normalize_location_name,
)

NO_REGION = "no Azure region: set AZURE_LOCATION, or `location` in the profile"
_KEYWORDS = {
    word.lower(): word
    for word in (
        *("resourceGroups", "Microsoft.Compute", "Microsoft.Network", "virtualMachines"),
        *("virtualNetworks", "networkInterfaces", "publicIPAddresses"),
        *("networkSecurityGroups", "applicationSecurityGroups"),
    )
}


def canonical(resource_id: str) -> str:
    """Azure ignores case, and spells one id differently from answer to answer."""
    return "/".join(_KEYWORDS.get(part, part) for part in resource_id.lower().split("/"))


def id_of(reference: Any) -> str | None:
    return canonical(reference.id) if reference else None


def group_and_name(resource_id: str) -> tuple[str, str]:
    """Of the resource, or of the one that it is a part of."""
    parts = resource_id.lower().split("/")
    return parts[4], parts[8] if len(parts) > 8 else parts[4]


def primary_configuration(nic: Any) -> Any:
    return max(nic.ip_configurations, key=lambda one: bool(one.primary))


def region(azure: Any) -> str:
    profiles = configparser.ConfigParser(interpolation=None)
    profiles.read(os.path.expanduser("~/.azure/credentials"))
    profile = os.environ.get("AZURE_PROFILE") or "default"
    name = os.environ.get("AZURE_LOCATION") or profiles.get(profile, "location", fallback="")
    if not name:
        azure.fail(NO_REGION)
    return str(normalize_location_name(name))


def unless_missing(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except importlib.import_module("azure.core.exceptions").ResourceNotFoundError:
        return None


def run(work: Callable[..., dict[str, Any]], options: dict[str, Any], reads_only: bool) -> None:
    """Runs a module. `work` takes the clients and the options, and returns the result."""
    azure = AzureRMModuleBase(
        options, supports_check_mode=reads_only, supports_tags=False, skip_exec=True
    )
    try:
        result = work(azure, **{name: azure.module.params[name] for name in options})
    except importlib.import_module("azure.core.exceptions").AzureError as error:
        azure.fail(str(error))
    azure.module.exit_json(**{"changed": False, **result})
