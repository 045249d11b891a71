"""Small operations on many existing hosts."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import yaml

from .. import lab, tools
from ..command import Command
from ..model import Case, Figures
from ..workload import Workload

HOSTS = 20
OPERATIONS = 5


def _key() -> Path:
    return lab.inventory().with_name("key")


def _workload(folder: Path) -> Workload:
    hosts = yaml.safe_load(lab.inventory().read_text())["all"]["children"]["direct"]["hosts"]
    addresses = [host["ansible_host"] for host in hosts.values()]
    # The hosts serve every run, so each run gets a folder of its own on them.
    return Workload(Path("/tmp", folder.name), OPERATIONS, addresses)


def _timed(command: Command, work: Workload) -> Figures:
    seconds = lab.inside(command).seconds()
    work.check_over_ssh(_key())
    return {"deploy, s": seconds}


def clouni(folder: Path) -> Figures:
    work = _workload(folder)
    deploy = ["deploy", "-c", "bench", "-t", str(work.template_for_clouni(folder))]
    return _timed(tools.clouni(folder, *deploy, "--ssh-user", "ubuntu", "--ssh-key", _key()), work)


def clouni_by_inventory(folder: Path) -> Figures:
    work = replace(_workload(folder), group="direct")
    deploy = ["deploy", "-c", "bench", "-t", str(work.template_for_clouni(folder))]
    return _timed(tools.clouni(folder, *deploy, "--inventory", lab.inventory()), work)


def mitogen(folder: Path) -> Figures:
    work = _workload(folder)
    playbook = work.playbook(folder)
    return _timed(tools.mitogen(folder, "-i", lab.inventory(), "-l", "direct", playbook), work)


CASE = Case(
    f"{HOSTS} SSH hosts, with {OPERATIONS} such operations on each",
    {"clouni": clouni, "mitogen": mitogen},
    partial(lab.running, "hosts", "hosts", str(HOSTS)),
)
GROUP = replace(
    CASE,
    description="the same, with the hosts as one group of an inventory",
    contenders={"clouni": clouni_by_inventory, "mitogen": mitogen},
)
