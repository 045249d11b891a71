# SPDX-License-Identifier: GPL-3.0-or-later
"""Imports boto3 and parses EC2's large description once, instead of in every module run."""

from __future__ import annotations

import gc
import importlib
import os
from typing import Any


def load() -> None:
    boto3 = importlib.import_module("boto3")
    loaders: Any = importlib.import_module("botocore.loaders")
    load_file = loaders.JSONFileLoader.load_file
    parsed: dict[str, Any] = {}

    def load_once(loader: Any, path: str) -> Any:
        if not path.startswith(loaders.Loader.BUILTIN_DATA_PATH + os.sep):
            return load_file(loader, path)
        if path not in parsed:
            parsed[path] = load_file(loader, path)
        return parsed[path]

    loaders.JSONFileLoader.load_file = load_once
    # Making a client sends nothing, and loads all that a module's own client will need.
    session = boto3.Session("unused", "unused", region_name="us-east-1")
    session.client("ec2").can_paginate("describe_instances")
    session.client("sts")
    gc.freeze()
