"""Requests, events, logs and secrets."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import MODES, PYTHON, Runner, Step, play, wait_until, write

SECRET = 'tr0ub4dor "é" {{ 7*7 }}\\\nsecond-line-of-it'


def test_events_of_a_step(runner: Runner, tmp_path: Path) -> None:
    tasks = """
    - {name: first, set_fact: {day: 2020-01-02, odd: .nan, map: {1: [null]}}}
    - {name: second, debug: {msg: hi}, changed_when: true}
    """
    step = Step(tmp_path, play(tasks))
    outcome = runner.run(step)
    assert outcome == {
        "type": "finished",
        "id": outcome["id"],
        "status": 0,
        "error": None,
        "hosts": {
            "web": {
                "failed": False,
                "unreachable": False,
                "finished": True,
                "changed": ["second"],
                "unchecked": 0,
                "facts": {"day": "2020-01-02", "odd": "nan", "map": {"1": [None]}},
                "stats": {},
                "result": None,
            }
        },
        "failures": [],
        "files": [str(step.project / "site.yml")],
        "tasks": ["first", "second"],
    }
    assert "TASK [second]" in step.log.read_text()
    assert step.log.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("playbook", "cause"),
    [
        ("- hosts: all\n  tasks: [", "YAML parsing failed"),
        (play("- no_such_module:"), "no_such_module"),
        (play("- {debug: {}, changed_when: true, notify: absent}"), "absent"),
    ],
)
def test_an_error_outside_any_task(
    runner: Runner, tmp_path: Path, playbook: str, cause: str
) -> None:
    outcome = runner.run(Step(tmp_path, playbook))
    assert outcome["status"] != 0 and cause in outcome["error"]
    assert not any(host["finished"] for host in outcome["hosts"].values())


def test_a_large_result_and_a_large_secret(warm: Runner, tmp_path: Path) -> None:
    tasks = """
    - ping: {data: "{{ lookup('clouni.clouni.secret', 'big') }}"}
      register: clouni_result
    """
    outcome = warm.run(Step(tmp_path, play(tasks), secrets={"big": "x" * 3_000_000}))
    assert outcome["hosts"]["web"]["result"]["ping"] == "x" * 3_000_000


def test_secrets_keep_their_type_and_stay_out_of_sight(runner: Runner, tmp_path: Path) -> None:
    secrets = {"text": SECRET, "list": ["one"], "empty": [], "number": 5, "none": None}
    tasks = """
    - set_fact: {"got_{{ item }}": "{{ lookup('clouni.clouni.secret', item) }}"}
      loop: [text, list, empty, number, none]
    - {shell: env; ps -A -ww -o args, register: around}
    - set_fact: {seen: "{{ 'tr0ub4dor' in around.stdout }}"}
    - debug: {msg: ["<{{ got_text }}>", "{{ got_text | to_json }}", "{{ got_text.splitlines() }}"]}
    """
    step = Step(tmp_path, play(tasks), secrets=secrets, mask=[SECRET])
    facts = runner.facts(step)
    assert facts == {"seen": False} | {f"got_{name}": value for name, value in secrets.items()}
    log = step.log.read_text()
    assert "<********>" in log and "tr0ub4dor" not in log and "second-line" not in log


def test_a_secret_split_between_writes_is_masked(tmp_path: Path) -> None:
    drip = """
    import sys, time
    from ansible.plugins.callback import CallbackBase
    class CallbackModule(CallbackBase):
        def v2_playbook_on_stats(self, stats):
            for piece in ("<hun", "ter", "2x> \\x1b[0;31mred\\x1b[0m hun"):
                print(piece, end="", flush=True)
                time.sleep(0.05)
    """
    files = {"callback_plugins/drip.py": drip}
    step = Step(tmp_path, play("- debug:"), files, mask=["hunter2", "ter2x", ""])
    with Runner("warm") as runner:
        runner.facts(step)
    assert step.log.read_text().endswith("<********> red hun")


def test_a_saved_step_runs_by_hand(tmp_path: Path) -> None:
    tasks = "- shell: echo {{ lookup('clouni.clouni.secret', 'word') }} >{{ inventory_hostname }}"
    step = Step(tmp_path, play(tasks), others={"db": {}})
    command = [PYTHON, "-m", "ansible.cli.playbook", *step.arguments()]

    def by_hand(**variables: str) -> subprocess.CompletedProcess[str]:
        env = {**os.environ, **variables}
        return subprocess.run(
            command, cwd=step.dir, env=env, input="", capture_output=True, text=True
        )

    assert "set CLOUNI_SECRETS" in by_hand().stdout
    assert by_hand(CLOUNI_SECRETS='{"word": "given"}').returncode == 0
    assert (step.work / "web").read_text() == "given\n"


def test_bad_requests_leave_the_runner_working(warm: Runner, tmp_path: Path) -> None:
    for message in ("text", {"type": "run"}, {"type": "other"}, {"type": "cancel", "id": -5}):
        warm.send(message)
    missing = {"dir": str(tmp_path / "absent"), "args": [], "log": str(tmp_path / "log")}
    warm.send({"type": "run", "id": -1, **missing})
    assert "absent" in warm.finish(-1)["error"]
    assert warm.run(Step(tmp_path, play("- debug:")))["status"] == 0


@pytest.mark.parametrize("mode", MODES)
def test_the_users_configuration_in_crons_locale(mode: str, tmp_path: Path) -> None:
    config = {
        "ansible.cfg": "[defaults]\nroles_path = kept\nfilter_plugins = filters\nforce_color = 1",
        "kept/app/tasks/main.yml": "- set_fact: {word: \"{{ 'é' | lower }}\"}",
        "filters/own.py": """
            class FilterModule:
                def filters(self):
                    return {"lower": lambda text: "own " + text}
            """,
    }
    write(tmp_path, config)
    step = Step(tmp_path / "a b", play("- include_role: {name: app}"))
    env = {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"), "LC_ALL": "C"}
    with Runner(mode, env=env) as runner:
        assert runner.event("ready")["mode"] == mode
        outcome = runner.run(step)
    assert outcome["hosts"]["web"]["facts"] == {"word": "own é"}
    assert str(tmp_path / "filters/own.py") in outcome["files"]
    assert "\x1b" not in step.log.read_text()


def test_a_broken_configuration_is_each_steps_error(tmp_path: Path) -> None:
    write(tmp_path, {"ansible.cfg": "no section"})
    with Runner("warm", env={"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}) as runner:
        assert runner.event("ready")["mode"] == "plain"
        assert "ansible.cfg" in runner.run(Step(tmp_path, play("- debug:")))["error"]


def test_an_untested_ansible_gets_the_plain_mode(tmp_path: Path) -> None:
    write(tmp_path, {"ansible/__init__.py": "", "ansible/release.py": "__version__ = '2.99.0'"})
    with Runner("warm", env={"PYTHONPATH": str(tmp_path)}) as runner:
        ready = runner.event("ready")
    assert (ready["mode"], ready["ansible"]) == ("plain", "2.99.0") and "2.99.0" in ready["note"]


@pytest.mark.parametrize("wait_for_ready", [False, True])
def test_exit_is_prompt_and_leaves_no_files(tmp_path: Path, wait_for_ready: bool) -> None:
    temp = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
    runner = Runner("warm", env={"TMPDIR": str(temp), "ANSIBLE_LOCAL_TEMP": str(temp)})
    wait_until(lambda: any(temp.iterdir()))
    if wait_for_ready:
        runner.facts(Step(tmp_path, play("- ping:")))
    started = time.monotonic()
    assert runner.close() == 0
    assert time.monotonic() - started < 1
    wait_until(lambda: not any(temp.iterdir()), 3)
    temp.rmdir()
