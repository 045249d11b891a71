# SPDX-License-Identifier: GPL-3.0-or-later
"""Imports the Kubernetes client once, instead of in every module run."""

from __future__ import annotations

import importlib
import os
from typing import Callable


def load() -> Callable[[], None]:
    """Returns what to call in a module's process, before the module."""
    config = importlib.import_module("kubernetes.config")
    importlib.import_module("kubernetes.client.api_client")

    def attach() -> None:
        # The client reads this on import, and a task may set its own.
        location = os.environ.get("KUBECONFIG", "~/.kube/config")
        for module in (config, config.kube_config):
            vars(module)["KUBE_CONFIG_DEFAULT_LOCATION"] = location

    return attach
