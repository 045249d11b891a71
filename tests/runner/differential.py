"""Runs a playbook in both modes at once, and demands the same outcome."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from harness import Json, Runner, Step

_PROGRESS = re.compile(
    r"^(?:(?:TASK|RUNNING HANDLER|PLAY) \[.*\]"
    r"|(?:ok|changed|skipping|fatal|failed|included): \[.*?\]"
    r"|\S+ +: ok=.*)",
    re.MULTILINE,
)


def same_outcome(warm: Runner, plain: Runner, root: Path, playbook: str, **options: Any) -> Json:
    """Returns the outcome, with its folder shown as `ROOT` and the files in `work` added."""
    steps = {runner: Step(root / runner.mode, playbook, **options) for runner in (plain, warm)}
    started = {runner: runner.start(step) for runner, step in steps.items()}
    expected, got = (_seen(step, runner.finish(started[runner])) for runner, step in steps.items())
    assert got == expected, steps[warm].log.read_text()
    return got


def _seen(step: Step, outcome: Json) -> Json:
    written = {
        str(path.relative_to(step.work)): [path.read_text(), oct(path.stat().st_mode)]
        for path in step.work.rglob("*")
        if path.is_file()
    }
    # Hosts answer in any order.
    progress = sorted(_PROGRESS.findall(step.log.read_text()))
    failures = sorted(outcome["failures"], key=lambda failure: failure["host"])
    whole = {**outcome, "id": 0, "failures": failures, "work": written, "progress": progress}
    seen: Json = json.loads(json.dumps(whole).replace(str(step.root), "ROOT"))
    return seen
