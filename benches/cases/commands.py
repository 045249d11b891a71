"""Every everyday command, on a deployed cluster of each provider, small and large."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from .. import lab, tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..paths import EXAMPLES
from ..workload import Workload

# Each command, in the order of a cluster's life, with a word that shows that it did its work.
ON_A_CLUSTER = {
    "plan": "",
    "deploy": "",
    "status": "READY",
    "status --check": "READY",
    "reconcile": "",
    "outputs --json": "{",
    "inventory": "all:",
    "history": "deploy",
    "graph": "digraph",
    "report": "<html",
    "delete": "",
}

Place = Callable[[Command], Command]


def _timed(command: Command, expected: str) -> float:
    said, seconds = command.timed_output()
    if expected not in said:
        raise WorkError(f"`{expected}` is not in the output of {command.argv}")
    return seconds


def _life(folder: Path, template: Path, options: Sequence[str | Path], place: Place) -> Figures:
    def clouni(*arguments: str | Path) -> Command:
        return place(tools.clouni(folder, *arguments))

    start = ["-c", "bench", "-t", template, *options]
    figures = {
        "--help, s": _timed(clouni("--help"), "deploy"),
        "package, s": _timed(clouni("package", template, "-o", folder / "packed.csar"), ""),
    }
    if "-p" in options:
        figures["provider_tool, s"] = _timed(clouni("provider_tool", *start), "node_templates")
    figures["first deploy, s"] = clouni("deploy", *start).seconds()
    for line, expected in ON_A_CLUSTER.items():
        figures[f"{line}, s"] = _timed(clouni(*line.split(), "-c", "bench"), expected)
    if "bench" in clouni("list").output():
        raise WorkError("the cluster outlived `delete`")
    return figures


def _local(folder: Path, nodes: int) -> Figures:
    (project := folder / "project").mkdir()
    template = Workload(folder / "work", nodes).template_for_clouni(project)
    return _life(folder, template, [], lambda command: command)


def _executor(folder: Path) -> Figures:
    (project := folder / "project").mkdir()
    template = Workload(Path("/tmp", folder.name), 24).template_for_clouni(project)
    options = [
        "--executor",
        f"ubuntu@{lab.FIRST_HOST}",
        "--ssh-key",
        str(lab.inventory().with_name("key")),
    ]
    return _life(folder, template, options, lab.inside)


def _cloud(folder: Path, provider: str, example: str) -> Figures:
    project = shutil.copytree(EXAMPLES / example, folder / "project")
    options = ["-p", provider, *(["--ssh-from", lab.THIS_MACHINE] * (provider != "kubernetes"))]
    return _life(folder, project / "template.yaml", options, lab.inside)


def local(nodes: int) -> Case:
    return Case(f"each command, on {nodes:,} local nodes", {"clouni": partial(_local, nodes=nodes)})


def cloud(provider: str, part: str, example: str = "three-tier") -> Case:
    return Case(
        f"each command, on the example `{example}` on {provider}",
        {"clouni": partial(_cloud, provider=provider, example=example)},
        partial(lab.running, part, "up", part),
    )


EXECUTOR = Case(
    "each command, on 24 nodes and with Ansible on an executor",
    {"clouni": _executor},
    partial(lab.running, "hosts", "hosts", "1"),
)
