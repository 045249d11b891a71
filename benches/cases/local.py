"""Many small operations on this machine, where Ansible's fixed costs are all there is."""

import os
import shutil
from functools import partial
from pathlib import Path

from .. import tools
from ..command import Command
from ..model import Case, Figures
from ..paths import FILES, RUNTIME_BIN
from ..workload import TASKS, VARIED_TASKS, Workload

NODES = 24
LARGE_FILE = 8 << 20


def deploy(folder: Path, work: Workload, runner: str = "warm") -> Command:
    template = work.template_for_clouni(folder)
    return tools.clouni(folder, "deploy", "-t", template, "-c", "bench", "--runner", runner)


def _timed(command: Command, work: Workload) -> Figures:
    seconds = command.seconds()
    work.check_here()
    return {"deploy, s": seconds}


def _workload(folder: Path, tasks: Path, chained: bool = False) -> Workload:
    if tasks == VARIED_TASKS:
        shutil.copytree(FILES / "roles", folder / "roles")
        (folder / "large").write_bytes(os.urandom(LARGE_FILE))
    return Workload(folder / "work", NODES, chained=chained, tasks=tasks)


def clouni(
    folder: Path, runner: str = "warm", chained: bool = False, tasks: Path = TASKS
) -> Figures:
    work = _workload(folder, tasks, chained)
    return _timed(deploy(folder, work, runner), work)


def peak_megabytes(folder: Path, nodes: int) -> float:
    sampled = folder / "sampled"
    sampled.mkdir()
    work = Workload(sampled / "work", nodes)
    megabytes = deploy(sampled, work).peak_megabytes()
    work.check_here()
    return megabytes


def clouni_and_its_memory(folder: Path) -> Figures:
    return {**clouni(folder), "peak PSS, MB": peak_megabytes(folder, NODES)}


def xopera(folder: Path) -> Figures:
    work = Workload(folder / "work", NODES)
    template = work.template_for_xopera(folder)
    return _timed(tools.xopera(folder, "deploy", "--workers", "4", template.name), work)


def mitogen(folder: Path, tasks: Path = TASKS) -> Figures:
    """A playbook runs its tasks in order, so it is the same for a chain."""
    work = _workload(folder, tasks)
    here = ["-i", "localhost,", "-c", "local"]
    python = f"ansible_python_interpreter='{RUNTIME_BIN / 'python'}'"
    return _timed(tools.mitogen(folder, *here, "-e", python, work.playbook(folder)), work)


INDEPENDENT = Case(
    f"{NODES} independent nodes of five small tasks, on this machine",
    {
        "clouni": clouni_and_its_memory,
        "plain": partial(clouni, runner="plain"),
        "xopera": xopera,
        "mitogen": mitogen,
    },
)
CHAIN = Case(
    f"{NODES} such nodes, each of which needs the one before",
    {"clouni": partial(clouni, chained=True), "mitogen": mitogen},
)
VARIED = Case(
    f"{NODES} independent nodes, each with a role of templates, loops, `become` and a large file",
    {tool.__name__: partial(tool, tasks=VARIED_TASKS) for tool in (clouni, mitogen)},
)
