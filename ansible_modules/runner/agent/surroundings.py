# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells an agent when it has become unlike the new process that Ansible would start."""

from __future__ import annotations

import contextlib
import glob
import os
import pwd
import site
import sys

# What a new login, `sudo` or interpreter would read, and this process has already read.
_LOGIN_FILES = (
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
    "/etc/localtime",
    "/etc/bash.bashrc",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/security/limits.conf",
    "/etc/security/limits.d",
    "/etc/sudoers",
    "/etc/sudoers.d",
    "~/.bashrc",
    "~/.profile",
    "~/.ssh/environment",
)


class Surroundings:
    def __init__(self) -> None:
        self._login = [sys.executable, *map(os.path.expanduser, _LOGIN_FILES)]
        self._sites = [*site.getsitepackages(), site.getusersitepackages()]
        self._hints = ["/etc/passwd", "/etc/group", *self._sites]
        self._login_times, self._hint_times = _times(self._login), _times(self._hints)
        self._details = self._read_details()

    def have_changed(self) -> bool:
        if _times(self._login) != self._login_times:
            return True
        # Most new users and packages make no difference to this process.
        if (hint_times := _times(self._hints)) != self._hint_times:
            if self._read_details() != self._details:
                return True
            self._hint_times = hint_times
        return False

    def _read_details(self) -> list[object]:
        details: list[object] = [
            os.path.isdir(folder) and sorted(glob.glob(glob.escape(folder) + "/*.pth"))
            for folder in self._sites
        ]
        with contextlib.suppress(KeyError, OSError):
            user = pwd.getpwuid(os.getuid())
            details += [user, os.getgrouplist(user.pw_name, user.pw_gid)]
        return details


def _times(paths: list[str]) -> list[int | None]:
    return [_change_time(path) for path in paths]


def _change_time(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None
