"""A second deploy on this machine, with nothing changed."""

import shutil
from pathlib import Path

from .. import tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..paths import FILES
from ..workload import Workload
from .local import NODES, deploy


def _second_run(command: Command, work: Workload) -> Figures:
    command.output()
    work.check_here()
    before = work.change_times()
    seconds = command.seconds()
    if work.change_times() != before:
        raise WorkError("the redeploy did the work again")
    return {"unchanged redeploy, s": seconds}


def clouni(folder: Path) -> Figures:
    work = Workload(folder / "work", NODES)
    return _second_run(deploy(folder, work), work)


def opentofu(folder: Path) -> Figures:
    work = Workload(folder / "work", NODES)
    shutil.copy(FILES / "local.tf", folder)
    tools.opentofu(folder, "init", "-no-color").output()
    options = ["-auto-approve", "-no-color", f"-var=nodes={NODES}", f"-var=root={work.root}"]
    return _second_run(tools.opentofu(folder, "apply", *options), work)


CASE = Case(
    f"{NODES} local nodes that are deployed already", {"clouni": clouni, "opentofu": opentofu}
)
