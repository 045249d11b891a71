"""How each tool is called. All of them run the same Ansible: the one in clouni's runtime."""

import os
from pathlib import Path

from . import peers
from .command import Command
from .paths import CLOUNI, RUNTIME_BIN


def clouni(folder: Path, *arguments: str | Path) -> Command:
    own = {"CLOUNI_STATE_DIR": str(folder / "state"), "CLOUNI_KEY_FILE": str(folder / "secret")}
    return Command([CLOUNI, *arguments], folder, own)


def ansible(folder: Path, *arguments: str | Path) -> Command:
    """As an experienced user sets it up."""
    settings = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": "20"}
    return Command([RUNTIME_BIN / "ansible-playbook", *arguments], folder, settings)


def mitogen(folder: Path, *arguments: str | Path) -> Command:
    stock = ansible(folder, *arguments)
    strategy = {
        "ANSIBLE_STRATEGY_PLUGINS": str(peers.mitogen() / "ansible_mitogen/plugins/strategy"),
        "ANSIBLE_STRATEGY": "mitogen_linear",
    }
    return Command(stock.argv, folder, {**stock.variables, **strategy})


def xopera(folder: Path, *arguments: str | Path) -> Command:
    path = {"PATH": f"{RUNTIME_BIN}{os.pathsep}{os.environ['PATH']}"}
    return Command([peers.xopera() / "bin/opera", *arguments], folder, path)


def tosca_parser(folder: Path, _validate: str, template: str) -> Command:
    """It has no other command."""
    return Command([peers.tosca_parser() / "bin/tosca-parser", "--template-file", template], folder)


def opentofu(folder: Path, *arguments: str | Path) -> Command:
    return Command([peers.opentofu() / "bin/tofu", *arguments], folder)
