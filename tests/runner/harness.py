"""Drives the real runner over its protocol, with step folders laid out as clouni does."""

from __future__ import annotations

import itertools
import json
import os
import queue
import subprocess
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ANSIBLE_MODULES = Path(__file__).resolve().parents[2] / "ansible_modules"
RUNTIME = os.environ.get("CLOUNI_RUNTIME")
PYTHON = str(Path(RUNTIME, "bin", "python")) if RUNTIME else sys.executable
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": PYTHON}
MODES = ("warm", "plain")
PATIENCE = 45

Json = dict[str, Any]


def write(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)


def play(tasks: str) -> str:
    header = "- hosts: all\n  gather_facts: false\n  tasks:\n"
    return header + textwrap.indent(textwrap.dedent(tasks), "    ")


def wait_until(condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)


def processes_with(marker: str) -> list[int]:
    """Sees the lab's hosts too, as their processes are this machine's."""
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "pid=,args="], capture_output=True)
    lines = listing.stdout.decode(errors="replace").splitlines()
    return [int(line.split()[0]) for line in lines if marker in line]


@dataclass
class Step:
    """A user's project beside the folder of one step that imports its `site.yml`."""

    root: Path
    playbook: str
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    hosts: Mapping[str, Json] = field(default_factory=lambda: {"web": LOCAL})
    others: Mapping[str, Json] = field(default_factory=dict)
    args: Sequence[str] = ()
    secrets: Json = field(default_factory=dict)
    mask: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.project = self.root / "project"
        self.dir = self.root / "step"
        self.work = self.dir / "work"
        self.log = self.root / "ansible.log"
        self.work.mkdir(parents=True)
        write(self.project, {"site.yml": self.playbook, **self.files})
        groups = {"opera": {"hosts": self.hosts}, "database": {"hosts": self.others}}
        generated = {
            "inventory.yml": groups,
            "inputs.yml": {"work": str(self.work), "project": str(self.project)},
            "playbook.yml": [{"import_playbook": str(self.project / "site.yml")}],
        }
        write(self.dir, {name: json.dumps(content) for name, content in generated.items()})
        for name in ("callback_plugins", "collections"):
            (self.dir / name).symlink_to(ANSIBLE_MODULES / name)

    def arguments(self) -> list[str]:
        return ["-i", "inventory.yml", "-e", "@inputs.yml", *self.args, "playbook.yml"]


class Runner:
    def __init__(self, mode: str, *options: str, env: Mapping[str, str] | None = None) -> None:
        self.mode = mode
        self.process = subprocess.Popen(
            [PYTHON, "-P", ANSIBLE_MODULES / "runner" / "__main__.py", "--mode", mode, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
        self.events: list[Json] = []
        self._incoming: queue.Queue[Json] = queue.Queue()
        self._ids = itertools.count(1)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._incoming.put(json.loads(line))

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def start(self, step: Step) -> int:
        number = next(self._ids)
        request = {"type": "run", "id": number, "dir": str(step.dir), "log": str(step.log)}
        self.send({**request, "args": step.arguments(), "secrets": step.secrets, "mask": step.mask})
        return number

    def event(self, kind: str, number: int | None = None) -> Json:
        for index in itertools.count():
            if index == len(self.events):
                self.events.append(self._incoming.get(timeout=PATIENCE))
            if (self.events[index]["type"], self.events[index].get("id")) == (kind, number):
                break
        return self.events[index]

    def finish(self, number: int) -> Json:
        """The `finished` event, with the names from the step's `task` events as `tasks`."""
        finished = self.event("finished", number)
        own = (event for event in self.events if event.get("id") == number)
        return {**finished, "tasks": [event["name"] for event in own if event["type"] == "task"]}

    def run(self, step: Step) -> Json:
        return self.finish(self.start(step))

    def facts(self, step: Step, host: str = "web") -> Json:
        """Runs a step that must succeed."""
        outcome = self.run(step)
        assert outcome["status"] == 0, step.log.read_text()
        facts: Json = outcome["hosts"][host]["facts"]
        return facts

    def close(self) -> int:
        assert self.process.stdin
        self.process.stdin.close()
        return self.process.wait(PATIENCE)
