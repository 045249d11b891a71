"""Describe this interpreter as JSON. It must also run on a Python 3 that is too old for us."""

import json
import os
import sys
from importlib.util import find_spec

description = {
    # The real path keeps its minor version when the system's `python3` moves on to the next.
    "executable": os.path.realpath(sys.executable),
    "version": sys.version_info[:2],
    "makes_environments": all(find_spec(module) for module in ("venv", "ensurepip")),
}
print(json.dumps(description))
