# SPDX-License-Identifier: GPL-3.0-or-later
"""Does Ansible's own errands without a shell: finding Python, and keeping temporary folders."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat

# Only what a shell would take literally.
_PATH = r"/[\w./-]+"
_TEMP = rf"{_PATH}/ansible-tmp-[\w./-]+"
_FIND = re.compile(r"echo FOUND; ((?:command -v '[\w./]*python[\d.]*'; )+)echo ENDFOUND")
_HOME = re.compile(r"echo (~\w[\w.-]*)")
_MAKE = re.compile(
    rf'\( umask 77 && mkdir -p "` echo ({_PATH}) `"&& mkdir "` echo ({_TEMP}) `" '
    r'&& echo ([\w.-]+)="` echo \2 `" \)'
)
_ALLOW = re.compile(rf"chmod u\+rwx((?: {_TEMP})+)")
_REMOVE = re.compile(rf"rm -f -r ({_TEMP}) > /dev/null 2>&1")


def do(command: str) -> bytes | None:
    """The command's output. None leaves it to a shell, which then also words any error."""
    with contextlib.suppress(OSError):
        if found := _FIND.fullmatch(command):
            pythons = filter(None, map(shutil.which, found[1].split("'")[1::2]))
            return os.fsencode("\n".join(["FOUND", *pythons, "ENDFOUND\n"]))
        if found := _HOME.fullmatch(command):
            return os.fsencode(os.path.expanduser(found[1]) + "\n")
        if found := _MAKE.fullmatch(command):
            os.mkdir(found[2], 0o700)  # The first time, the shell has its parents to make.
            return os.fsencode(f"{found[3]}={found[2]}\n")
        if found := _ALLOW.fullmatch(command):
            for path in found[1].split():
                os.chmod(path, stat.S_IMODE(os.stat(path).st_mode) | stat.S_IRWXU)
            return b""
        if found := _REMOVE.fullmatch(command):
            shutil.rmtree(found[1])
            return b""
    return None
