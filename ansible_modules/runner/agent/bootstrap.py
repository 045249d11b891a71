# SPDX-License-Identifier: GPL-3.0-or-later
"""The first code that an agent reads from its standard input: it loads the rest."""

from __future__ import annotations

import sys
import types

PACKAGE = "clouni_agent"


def start(sources: list[tuple[str, str]]) -> None:
    """`sources` holds the agent's modules, each after those that it imports."""
    # `python -c` would let files in the working directory stand in for the standard library.
    sys.path[:] = [path for path in sys.path if path]
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = []
    for name, source in sources:
        module = sys.modules[f"{PACKAGE}.{name}"] = types.ModuleType(f"{PACKAGE}.{name}")
        module.__package__ = PACKAGE
        setattr(package, name, module)
        exec(compile(source, f"<{module.__name__}>", "exec", dont_inherit=True), vars(module))
    package.root.main()
