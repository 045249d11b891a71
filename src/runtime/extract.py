"""Takes one collection out of the `ansible` bundle's wheel, and removes the wheel."""

import sys
import zipfile
from pathlib import Path

folder, collection = Path(sys.argv[1]), sys.argv[2]
prefix = f"ansible_collections/{collection.replace('.', '/')}/"
for wheel in folder.glob("*.whl"):
    with zipfile.ZipFile(wheel) as bundle:
        bundle.extractall(folder, [name for name in bundle.namelist() if name.startswith(prefix)])
    wheel.unlink()
