"""A running step's processes can all be stopped; a finished step's are left alone."""

from __future__ import annotations

import fcntl
import json
import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import MODES, Json, Runner, Step, play, processes_with, wait_until


@pytest.fixture(autouse=True)
def _stop_sleepers(marker: str) -> Iterator[None]:
    yield
    for pid in processes_with(f"sleep {marker}"):
        os.kill(pid, signal.SIGKILL)


def sleepers(marker: str) -> list[int]:
    return processes_with(f"sleep {marker}")


def start_sleeping(runner: Runner, root: Path, marker: str, keywords: str = "") -> int:
    """One process that left its session in an earlier task, and one in the running task."""
    tasks = f"""
    - {{shell: "(setsid sleep {marker}1 &) >/dev/null 2>&1", {keywords}}}
    - {{command: sleep {marker}2, {keywords}}}
    """
    number = runner.start(Step(root, play(tasks)))
    wait_until(lambda: sleepers(marker + "1") and sleepers(marker + "2"))
    return number


def is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_cancel_stops_one_step_only(runner: Runner, tmp_path: Path, marker: str) -> None:
    waiting = Step(tmp_path / "other", play("- shell: until test -e go; do sleep 0.05; done"))
    other = runner.start(waiting)
    number = start_sleeping(runner, tmp_path, marker)
    runner.send({"type": "cancel", "id": number})
    outcome = runner.finish(number)
    assert not sleepers(marker)
    assert (outcome["status"], outcome["hosts"]["web"]["finished"]) == (137, False)
    (waiting.work / "go").touch()
    assert runner.finish(other)["status"] == 0


def test_cancel_stops_another_users_processes(
    runner: Runner, tmp_path: Path, marker: str, sudo_hosts: Json
) -> None:
    keywords = f"become: true, become_user: nobody, vars: {json.dumps(sudo_hosts['web'])}"
    number = start_sleeping(runner, tmp_path, marker, keywords)
    runner.send({"type": "cancel", "id": number})
    runner.finish(number)
    assert not sleepers(marker)


@pytest.mark.parametrize("ending", ["end of input", "KILL"])
@pytest.mark.parametrize("mode", MODES)
def test_the_lock_outlasts_the_steps(mode: str, ending: str, tmp_path: Path, marker: str) -> None:
    lock, temp = tmp_path / "lock", tmp_path / "temp"
    with Runner(mode, "--hold", str(lock), env={"ANSIBLE_LOCAL_TEMP": str(temp)}) as runner:
        start_sleeping(runner, tmp_path, marker)
        assert is_locked(lock) and any(temp.iterdir())
        if ending == "KILL":
            os.killpg(runner.process.pid, signal.SIGKILL)
        else:
            assert runner.process.stdin
            runner.process.stdin.close()
        wait_until(lambda: not is_locked(lock), 3)
        assert not sleepers(marker) and not any(temp.iterdir())


@pytest.mark.parametrize("mode", MODES)
def test_a_finished_steps_services_live_on(mode: str, tmp_path: Path, marker: str) -> None:
    tasks = f"""
    - shell: nohup sleep {marker}1 >/dev/null 2>&1 &
    - {{command: sleep {marker}2, async: 900, poll: 0}}
    - clouni.clouni.script: {{src: start.sh}}
      environment: {{TMPDIR: {tmp_path}}}
    """
    lock = tmp_path / "lock"
    with Runner(mode, "--hold", str(lock)) as runner:
        runner.facts(Step(tmp_path, play(tasks), {"start.sh": f"cd /; sleep {marker}3 &"}))
    assert not is_locked(lock)
    assert list(tmp_path.glob("clouni-script-*/start.sh")), "the service's folder is kept"
    wait_until(lambda: len(sleepers(marker)) == 3, 10)
    for pid in sleepers(marker + "1") + sleepers(marker + "3"):
        if Path("/proc/self/fd").exists():
            assert sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"]


def test_cancel_spares_the_services_of_earlier_steps(tmp_path: Path, marker: str) -> None:
    """They would be within its reach if their step's processes were used again."""
    service = f"nohup sleep {marker}0 >/dev/null 2>&1 &"
    starts = [{"shell": service}, {"debug": {"msg": f"{{{{ lookup('pipe', '{service}') }}}}"}}]
    with Runner("warm") as runner:
        for index, task in enumerate(starts):
            runner.facts(Step(tmp_path / str(index), play(json.dumps([task]))))
        for name in "abc":
            number = start_sleeping(runner, tmp_path / name, marker)
            runner.send({"type": "cancel", "id": number})
            runner.finish(number)
    assert len(sleepers(marker)) == len(sleepers(marker + "0")) == 2


def test_a_killed_playbook_takes_its_processes_along(
    warm: Runner, tmp_path: Path, marker: str
) -> None:
    tasks = f"""
    - shell: nohup sleep {marker} >/dev/null 2>&1 &
    - debug: {{msg: "{{{{ lookup('pipe', 'kill -KILL $PPID') }}}}"}}
    """
    outcome = warm.run(Step(tmp_path, play(tasks)))
    assert (outcome["status"], sleepers(marker)) == (137, [])
    assert "signal 9" in outcome["error"]


def test_steps_do_not_queue(warm: Runner, tmp_path: Path) -> None:
    meet = f"""
    - shell: touch $$; until test $(ls | wc -l) = 6; do sleep 0.05; done
      args: {{chdir: {tmp_path}/meeting}}
      timeout: 30
    """
    (tmp_path / "meeting").mkdir()
    started = [warm.start(Step(tmp_path / str(index), play(meet))) for index in range(6)]
    assert [warm.finish(number)["status"] for number in started] == [0] * 6


def test_a_stopped_service_disappears(runner: Runner, tmp_path: Path, marker: str) -> None:
    """An orphan that nobody reaped would still answer `kill -0`."""
    start = f"(sleep {marker} >/dev/null 2>&1 & echo $! >pid)"
    stop = "kill $(cat pid); while kill -0 $(cat pid); do sleep 0.02; done"
    tasks = [{"shell": command, "timeout": 10} for command in (start, stop, f"{start}; {stop}")]
    runner.facts(Step(tmp_path, play("".join(f"- {json.dumps(task)}\n" for task in tasks))))
