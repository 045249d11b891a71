# SPDX-License-Identifier: GPL-3.0-or-later
"""Imports Azure's SDKs once. Each of the collection's modules would import all fifty of them."""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import re

_COMMON = "azure/azcollection/plugins/module_utils/azure_rm_common.py"
_SDK_IMPORT = re.compile(r"^ +(?:from|import) ((?:azure|kiota|msgraph)[\w.]*)", re.MULTILINE)
# A client imports these when it is first used.
_IMPORTED_LATE = (
    "azure.cli.core.cloud",
    "azure.core.rest._requests_basic",
    "azure.mgmt.compute.v2021_07_01.operations",
    "azure.mgmt.compute.v2023_04_02.operations",
    "azure.mgmt.compute.v2024_07_01.operations",
    "azure.mgmt.resource.resources.v2022_09_01.operations",
    "azure.mgmt.resource.subscriptions.v2022_12_01.operations",
    "msal_extensions",
)


def load() -> None:
    # The collection's own code comes with each module, and so is only read here.
    bundle = importlib.util.find_spec("ansible_collections")
    folders = (bundle and bundle.submodule_search_locations) or []
    with open(os.path.join(folders[0], _COMMON), encoding="utf-8") as common:
        names = _SDK_IMPORT.findall(common.read())
    gc.disable()  # An import makes little garbage, and the collector would double its time.
    try:
        for name in (*names, *_IMPORTED_LATE):
            importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
