# SPDX-License-Identifier: GPL-3.0-or-later
"""Loads this folder as the package `clouni_runner`, leaving `sys.path` as Ansible expects it."""

import importlib
import importlib.util
import os
import sys

# Container images often forbid it, and then every run would compile the runner. Steps obey again.
sys.dont_write_bytecode = False
spec = importlib.util.spec_from_file_location(
    "clouni_runner", os.path.join(os.path.dirname(os.path.abspath(__file__)), "__init__.py")
)
assert spec is not None
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("clouni_runner.startup").main()
