"""One operation, done many times: written for each tool, and checked."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from . import lab
from .command import Command
from .model import WorkError
from .paths import FILES

TASKS = FILES / "tasks.yaml"
VARIED_TASKS = FILES / "varied.yaml"


@dataclass(frozen=True)
class Workload:
    """Runs the operation `count` times on each address, each time in a new folder under `root`."""

    root: Path
    count: int
    addresses: Sequence[str] = ("localhost",)
    chained: bool = False
    tasks: Path = TASKS
    # The inventory's group that holds the addresses. Without one, each is a Compute.
    group: str | None = None

    @property
    def folders(self) -> list[Path]:
        return [self.root / str(number) for number in range(self.count)]

    def template_for_clouni(self, folder: Path) -> Path:
        shutil.copy(self.tasks, folder)
        return _write(folder / "template.yaml", self._template(self.tasks.name))

    def template_for_xopera(self, folder: Path) -> Path:
        """xOpera takes playbooks only."""
        playbook = _write(folder / "operation.yaml", _play(yaml.safe_load(self.tasks.read_text())))
        return _write(folder / "template.yaml", self._template(playbook.name))

    def playbook(self, folder: Path) -> Path:
        source = str(self.tasks)
        tasks = [{"import_tasks": source, "vars": {"folder": str(each)}} for each in self.folders]
        return _write(folder / "playbook.yaml", _play(tasks))

    def check_here(self) -> None:
        self._compare("this machine", Command(self._read_results()).output())

    def check_over_ssh(self, key: Path) -> None:
        ssh: list[str | Path] = ["ssh", "-F", "none", "-i", key, "-l", "ubuntu"]
        ssh += ["-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=/dev/null"]
        for address in self.addresses:
            read = lab.inside(Command([*ssh, address, *self._read_results()]))
            self._compare(address, read.output())

    def change_times(self) -> list[int]:
        return [(folder / "result").stat().st_ctime_ns for folder in self.folders]

    def _read_results(self) -> list[str | Path]:
        return ["cat", *(folder / "result" for folder in self.folders)]

    def _compare(self, host: str, results: str) -> None:
        if results != "".join(f"copied\nadded in {folder}\n" for folder in self.folders):
            raise WorkError(f"the tasks left the wrong files on {host}: {results!r}")

    def _template(self, artifact: str) -> dict[str, Any]:
        folder = {"type": "string", "value": {"get_property": ["SELF", "folder"]}}
        create = {"implementation": artifact, "inputs": {"folder": folder}}
        work = {
            "derived_from": "tosca.nodes.SoftwareComponent",
            "properties": {"folder": {"type": "string"}},
            "interfaces": {"Standard": {"operations": {"create": create}}},
        }
        return {
            "tosca_definitions_version": "tosca_simple_yaml_1_3",
            "node_types": {"bench.nodes.Work": work},
            "topology_template": {"node_templates": dict(self._nodes())},
        }

    def _nodes(self) -> Iterable[tuple[str, dict[str, Any]]]:
        computes = {f"host{n}": {"public_address": each} for n, each in enumerate(self.addresses)}
        for host, attributes in ({self.group: {}} if self.group else computes).items():
            yield host, {"type": "tosca.nodes.Compute", "attributes": attributes}
            for number, folder in enumerate(self.folders):
                requirements = [{"host": host}]
                if self.chained and number > 0:
                    requirements.append({"dependency": f"{host}_work{number - 1}"})
                node = {
                    "type": "bench.nodes.Work",
                    "properties": {"folder": str(folder)},
                    "requirements": requirements,
                }
                yield f"{host}_work{number}", node


def _play(tasks: object) -> list[dict[str, object]]:
    return [{"hosts": "all", "gather_facts": False, "tasks": tasks}]


def _write(path: Path, document: object) -> Path:
    path.write_text(yaml.safe_dump(document, sort_keys=False))
    return path
