# SPDX-License-Identifier: GPL-3.0-or-later
"""Imports google-auth and requests once, instead of in every module run."""

from __future__ import annotations

import gc
import importlib
import os
from typing import Any

_MODULES = (
    "google.auth.compute_engine",
    "google.auth.transport.requests",
    "google.oauth2.credentials",
    "google.oauth2.service_account",
)


def load() -> None:
    for name in _MODULES:
        importlib.import_module(name)
    _log_in_once(importlib.import_module("google.auth"))
    gc.freeze()


def _log_in_once(auth: Any) -> None:
    """The modules get a new token for each request. Each run is a fork, and starts with none."""
    default = auth.default
    found: dict[str, Any] = {}

    def default_once(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, kwargs, os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")))
        if key not in found:
            found[key] = default(*args, **kwargs)
        return found[key]

    auth.default = default_once
