"""The `clouni.clouni.script` module."""

from __future__ import annotations

import codecs
import json
from pathlib import Path

import pytest

from harness import Json, Runner, Step, play

AWKWARD = "{{ 7*7 }} $(id) 'é\"\n22.10\n"


def script_step(root: Path, name: str, content: str | bytes, variables: Json | None = None) -> Step:
    arguments = {"src": name, "variables": "{{ lookup('clouni.clouni.secret', 'variables') }}"}
    task = {"clouni.clouni.script": arguments, "register": "clouni_result"}
    secrets = {"variables": variables or {}}
    return Step(root, play(f"- {json.dumps(task)}"), {name: content}, secrets=secrets)


def test_variables_arrive_and_exports_return(runner: Runner, tmp_path: Path) -> None:
    content = """
    export copy="$text" json="$map $flag" kept="$kept" changed=after
    unexported=1
    export in_argv=$(ps -A -ww -o args | grep -c "$kept"-[x])
    printf 'line=a=b\\n' >>"$CLOUNI_OUTPUTS"
    cd /
    """
    variables = {"text": AWKWARD, "map": {"a": [1]}, "flag": True, "kept": "k", "changed": "0"}
    facts = runner.facts(script_step(tmp_path, "run.sh", content, variables | {"hidden": "k-x"}))
    assert facts == {
        "copy": AWKWARD,
        "json": '{"a": [1]} true',
        "changed": "after",
        "in_argv": "0",
        "line": "a=b",
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("exit.sh", "#!/bin/sh\nexport out=1\nexit 0\nexport out=2"),
        ("env", "#!/usr/bin/env bash\nset -eux\na=(1)\nexport out=${a[0]}"),
        ("trap.sh", "#!/bin/sh\ntrap 'echo bye' EXIT\nexport out=1\nfalse || exit 0"),
        ("trap.bash", "#!/bin/bash\ntrap 'echo bye' EXIT\nexport out=1"),
        ("main.sh", '#!/bin/bash\n[[ $BASH_SOURCE == "$0" && $# == 0 ]] && export out=1'),
        ("sub.sh", "export out=1\n(export out=2; exit 0)\nf() { :; }\nexport -f f"),
        ("windows.sh", codecs.BOM_UTF8 + b"#!/bin/sh\r\nexport out=1\r\n"),
        ("plain.py", "import os\nprint('out=1', file=open(os.environ['CLOUNI_OUTPUTS'], 'a'))"),
    ],
)
def test_kinds_of_script(warm: Runner, tmp_path: Path, name: str, content: str | bytes) -> None:
    assert warm.facts(script_step(tmp_path, name, content)) == {"out": "1"}


@pytest.mark.parametrize(
    ("content", "variables", "cause"),
    [
        ("exit 3", {}, "status 3"),
        ("#!/bin/sh\n(exit 4)", {}, "status 4"),
        ("#!/bin/sh\n(exit 5) || exit\ntrue", {}, "status 5"),
        ("#!/bin/bash -e\nfalse\ntrue", {}, "status 1"),
        ("#!/no/such/shell\n", {}, "/no/such/shell"),
        ("true".encode("utf-16"), {}, "UTF-16"),
        ("true", {"bad": "a\0b"}, "`bad`"),
    ],
)
def test_failures_name_their_cause(
    warm: Runner, tmp_path: Path, content: str | bytes, variables: Json, cause: str
) -> None:
    (failure,) = warm.run(script_step(tmp_path, "run.sh", content, variables))["failures"]
    assert cause in failure["message"]


def test_output_is_the_scripts_own(warm: Runner, tmp_path: Path) -> None:
    step = script_step(tmp_path, "run.sh", "set -x\necho out\necho err >&2")
    result = warm.run(step)["hosts"]["web"]["result"]
    assert (result["rc"], result["stdout"]) == (0, "out\n")
    assert "err\n" in result["stderr"] and "clouni" not in result["stderr"]


def test_files_lie_flat_in_a_folder_that_is_then_removed(runner: Runner, tmp_path: Path) -> None:
    task = "- clouni.clouni.script: {src: run.sh, files: [deep/one, deep/tree]}"
    files = {
        "run.sh": 'export read="$(cat one tree/two)" folder="$PWD"',
        "deep/one": "1",
        "deep/tree/two": "2",
    }
    step = Step(tmp_path, play(task), files)
    outcome = runner.run(step)
    facts = outcome["hosts"]["web"]["facts"]
    assert facts["read"] == "12" and not Path(facts["folder"]).exists()
    used = ("deep/one", "deep/tree", "run.sh", "site.yml")
    assert outcome["files"] == [str(step.project / name) for name in used]
