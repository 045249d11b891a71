"""Installs each peer when it is first wanted."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from .command import Command
from .model import UnavailableError, WorkError
from .paths import PEERS

Recipe = Callable[[Path], Sequence[Sequence[str | Path]]]


def _installed(name: str, recipe: Recipe) -> Path:
    """The peer's folder. It is made anew when the recipe changes."""
    folder = PEERS / name
    steps, stamp = recipe(folder), folder / "recipe"
    if stamp.exists() and stamp.read_text() == repr(steps):
        return folder
    print(f"installing {name}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    for step in steps:
        if not shutil.which(step[0]):
            raise UnavailableError(f"installing {name} needs `{step[0]}` on PATH")
        try:
            Command(step).output()
        except WorkError as error:
            raise UnavailableError(f"{name} did not install: {error}") from error
    stamp.write_text(repr(steps))
    return folder


def mitogen() -> Path:
    pip = [sys.executable, "-m", "pip", "install"]
    return _installed("mitogen", lambda folder: [[*pip, "--target", folder, "mitogen==0.3.54"]])


def xopera() -> Path:
    def recipe(folder: Path) -> list[list[str | Path]]:
        pip: list[str | Path] = [folder / "bin/python", "-m", "pip", "install"]
        return [
            # The PyYAML that it pins builds only on an old Python, with an old Cython.
            ["python3.11", "-m", "venv", folder],
            [*pip, "cython<3", "wheel", "setuptools<70"],
            [*pip, "--no-build-isolation", "pyyaml==5.4.1"],
            [*pip, "opera==0.7.0"],
        ]

    return _installed("xopera", recipe)


def tosca_parser() -> Path:
    def recipe(folder: Path) -> list[list[str | Path]]:
        install: list[str | Path] = [folder / "bin/python", "-m", "pip", "install", "tosca-parser"]
        return [[sys.executable, "-m", "venv", folder], install]

    return _installed("tosca-parser", recipe)


def opentofu() -> Path:
    create = ["micromamba", "create", "--yes", "--channel", "conda-forge", "--prefix"]
    packages = ["opentofu=1.11", "terraform-provider-openstack=1.31"]
    return _installed("opentofu", lambda folder: [[*create, folder, *packages]])
