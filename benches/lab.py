"""The lab of `tests/lab`, for the cases that need SSH hosts or a cloud."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .command import Command
from .model import UnavailableError
from .paths import LAB

THIS_MACHINE = "198.18.0.1/32"
FIRST_HOST = "198.18.1.1"


def run(*arguments: str) -> str:
    return Command([LAB, *arguments]).output()


def inside(command: Command) -> Command:
    return replace(command, argv=[LAB, "exec", *command.argv])


def inventory() -> Path:
    return Path(run("exec", "printenv", "CLOUNI_LAB_INVENTORY").strip())


@contextmanager
def running(part: str, *start: str) -> Iterator[None]:
    """Installs `part` and starts it by the command `start`. A lab that was up is left up."""
    usable = subprocess.run([LAB, "usable"], capture_output=True, text=True, check=False)
    if usable.returncode != 0:
        raise UnavailableError((usable.stdout + usable.stderr).strip())
    was_up = subprocess.run([LAB, "status"], capture_output=True, check=False).returncode == 0
    try:
        run("install", part)
        run(*start)
        yield
    finally:
        if not was_up:
            run("down")
