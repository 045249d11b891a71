"""Agents on the lab's SSH hosts."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import pytest

from differential import same_outcome
from harness import Json, Runner, Step, play, processes_with, wait_until

Hosts = dict[str, Json]

_PROBE = {
    "library/probe.py": """
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(hash=hash("text"))
        """
}


@pytest.fixture
def web(lab_hosts: Hosts) -> Hosts:
    return {"web": lab_hosts["web"]}


def interpreter_of(runner: Runner, root: Path, hosts: Hosts, before: str = "") -> int:
    """A string's hash tells one interpreter and its forks from another."""
    step = Step(root, play(before + "- {probe: {}, register: clouni_result}"), _PROBE, hosts)
    outcome = runner.run(step)
    assert outcome["status"] == 0, step.log.read_text()
    return int(outcome["hosts"]["web"]["result"]["hash"])


def test_same_results_as_stock(
    warm: Runner, plain: Runner, tmp_path: Path, lab_hosts: Hosts
) -> None:
    tasks = """
    - {tempfile: {state: directory}, register: temp}
    - copy: {content: text, dest: "{{ temp.path }}/copy"}
      register: copied
    - {shell: 'echo $USER $PWD $WORD', environment: {WORD: a b}, register: login}
    - {shell: 'echo $USER $HOME', become: true, register: admin}
    - {raw: tty, register: raw}
    - clouni.clouni.script: {src: run.sh, files: [site.yml], variables: {given: x}}
      become: true
    - file: {path: "{{ temp.path }}", state: absent}
    - set_fact:
        said: "{{ [copied.mode, login.stdout, admin.stdout, 'pts' in raw.stdout] }}"
    """
    files = {"run.sh": "export out=$given:$(id -un):$(stat -c %U site.yml)"}
    outcome = same_outcome(warm, plain, tmp_path, play(tasks), files=files, hosts=lab_hosts)
    facts = outcome["hosts"]["web2"]["facts"]
    assert facts["said"][1:] == ["ubuntu /home/ubuntu a b", "root /root", True]
    assert facts["out"] == "x:root:root"
    assert "WARNING" not in (tmp_path / "warm/ansible.log").read_text()


def test_a_refused_login_is_unreachable(
    warm: Runner, plain: Runner, tmp_path: Path, web: Hosts
) -> None:
    hosts = {"web": {**web["web"], "ansible_user": "stranger"}}
    outcome = same_outcome(warm, plain, tmp_path, play("- ping:"), hosts=hosts)
    assert (outcome["status"], outcome["hosts"]["web"]["unreachable"]) == (4, True)
    assert "Permission denied" in outcome["failures"][0]["message"]


def test_a_missing_interpreter_is_named(warm: Runner, tmp_path: Path, web: Hosts) -> None:
    hosts = {"web": {**web["web"], "ansible_python_interpreter": "/no/python"}}
    (failure,) = warm.run(Step(tmp_path, play("- ping:"), hosts=hosts))["failures"]
    assert "/no/python" in failure["message"]


def test_an_agent_is_kept_until_it_is_reset(warm: Runner, tmp_path: Path, web: Hosts) -> None:
    first = interpreter_of(warm, tmp_path / "1", web)
    assert interpreter_of(warm, tmp_path / "2", web) == first
    assert interpreter_of(warm, tmp_path / "3", web, "- meta: reset_connection\n") != first


def test_an_agent_is_replaced_when_a_login_would_differ(
    warm: Runner, tmp_path: Path, web: Hosts
) -> None:
    first = interpreter_of(warm, tmp_path / "1", web)
    assert interpreter_of(warm, tmp_path / "2", web, "- command: touch .profile\n") != first


def test_a_dropped_connection(warm: Runner, tmp_path: Path, web: Hosts) -> None:
    """The task kills the nearest `sshd` above it, which serves this connection alone."""
    drop = """
    - shell: |
        pid=$$
        until grep -q sshd /proc/$pid/comm; do pid=$(ps -o ppid= -p $pid | tr -d ' '); done
        kill -KILL $pid; sleep 5
    """
    outcome = warm.run(Step(tmp_path / "drop", play(drop), hosts=web))
    assert outcome["hosts"]["web"]["unreachable"]
    assert interpreter_of(warm, tmp_path / "1", web) == interpreter_of(warm, tmp_path / "2", web)


def test_cancel_reaches_the_host(warm: Runner, tmp_path: Path, web: Hosts, marker: str) -> None:
    tasks = f"""
    - shell: (setsid sleep {marker}1 &) >/dev/null 2>&1
    - {{command: sleep {marker}2, async: 900, poll: 0, become: true}}
    - {{command: sleep {marker}3, become: true}}
    """
    number = warm.start(Step(tmp_path, play(tasks), hosts=web))
    wait_until(lambda: len(processes_with(f"sleep {marker}")) == 3)
    # Meanwhile, another step gets through to the same agent.
    warm.facts(Step(tmp_path / "other", play("- {ping: {}, become: true}"), hosts=web))
    warm.send({"type": "cancel", "id": number})
    warm.finish(number)
    assert not processes_with(f"sleep {marker}")


def test_only_a_finished_steps_service_survives_the_runner(
    tmp_path: Path, web: Hosts, marker: str
) -> None:
    start = play(f"- {{shell: 'nohup sleep {marker}1 >/dev/null 2>&1 &', become: true}}")
    with Runner("warm") as runner:
        runner.facts(Step(tmp_path / "start", start, hosts=web))
        runner.start(Step(tmp_path / "run", play(f"- command: sleep {marker}2"), hosts=web))
        wait_until(lambda: processes_with(f"sleep {marker}2"))
        os.killpg(runner.process.pid, signal.SIGKILL)
    wait_until(lambda: not processes_with(f"sleep {marker}2"), 3)
    (service,) = processes_with(f"sleep {marker}1")
    os.kill(service, signal.SIGKILL)
