"""Finds or makes the Ansible runtime on an executor. It must run on any Python from 3.6.

describe                       this interpreter's version and platform
find FOLDER VERSION PLATFORM   a runtime that is ready, or else a Python that can take ours
unpack FOLDER                  make one from the tar archive of `site-packages` on standard input
"""

import glob
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile

PLATFORM = "-".join(sysconfig.get_platform().split("-")[:: 2 if sys.platform == "darwin" else 1])
VERSION = f"{sys.version_info[0]}.{sys.version_info[1]}"


def describe() -> object:
    return {"version": VERSION, "platform": PLATFORM, "packages": sysconfig.get_path("purelib")}


def find(folder: str, version: str, platform: str) -> object:
    for root in filter(None, (os.environ.get("CLOUNI_RUNTIME"), folder)):
        if os.path.exists(python_of(root)):
            return {"ready": python_of(root)}
    python = sys.executable if version == VERSION else shutil.which("python" + version)
    if python and platform == PLATFORM:
        return {"fits": python}
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    marks = glob.glob(os.path.join(glob.escape(data), "clouni/runtimes/*/complete"))
    if marks:
        return {"ready": python_of(os.path.dirname(max(marks, key=os.path.getmtime)))}
    return {"differs": f"Python {VERSION} on {PLATFORM}"}


def unpack(folder: str) -> object:
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as parent:
        draft = os.path.join(parent, "draft")
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", draft])
        (packages,) = glob.glob(os.path.join(glob.escape(draft), "lib/*/site-packages"))
        if subprocess.call(["tar", "-xof", "-", "-C", packages]):
            sys.exit("`tar` could not unpack it")
        # The same platform may still have an older C library.
        if subprocess.call([python_of(draft), "-Ic", "import cryptography.fernet, yaml._yaml"]):
            sys.exit("its compiled packages do not load there")
        # Another run may have won the race; or the Python of an older copy is gone.
        if not os.path.exists(python_of(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            os.rename(draft, folder)
    return {"ready": python_of(folder)}


def python_of(root: str) -> str:
    return os.path.join(root, "bin", "python")


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
