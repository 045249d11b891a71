"""Which hosts a play reaches, and when a pattern is an error."""

from __future__ import annotations

from pathlib import Path

import pytest

from harness import LOCAL, Runner, Step


def plays(*patterns: str, task: str = "set_fact: {reached: true}") -> str:
    line = '- {{hosts: "{}", gather_facts: false, tasks: [{{name: ran, {}}}]}}\n'
    return "".join(line.format(pattern, task) for pattern in patterns)


@pytest.mark.parametrize(
    ("pattern", "reached"),
    [
        ("all", ["web"]),
        ("{{ absent | default('all') }}", ["web"]),
        ("database", ["db"]),
        ("all:!absent", ["db", "web"]),
        ("data*[0]", ["db"]),
        ("localhost", ["localhost"]),
    ],
)
def test_hosts_reached(warm: Runner, tmp_path: Path, pattern: str, reached: list[str]) -> None:
    files = {"nested/play.yml": plays(pattern)}
    step = Step(tmp_path, "- import_playbook: nested/play.yml", files, others={"db": LOCAL})
    hosts = warm.run(step)["hosts"]
    assert [name for name, host in hosts.items() if host["facts"]] == reached


def test_an_unknown_group_fails_before_any_task(runner: Runner, tmp_path: Path) -> None:
    outcome = runner.run(Step(tmp_path, plays("all", "web,databse")))
    assert outcome["status"] != 0 and outcome["tasks"] == []
    for part in ("`databse`", "site.yml:2", "`database`"):
        assert part in outcome["error"]


@pytest.mark.parametrize(
    "playbook",
    [plays("all", "{{ 'absent' }}"), plays("all", "absent", task="group_by: {key: other}")],
)
def test_a_pattern_that_may_yet_match_fails_when_reached(
    warm: Runner, tmp_path: Path, playbook: str
) -> None:
    outcome = warm.run(Step(tmp_path, playbook))
    assert outcome["status"] != 0 and outcome["tasks"] == ["ran"]
    assert "`absent`" in outcome["error"] and not outcome["hosts"]["web"]["finished"]


@pytest.mark.parametrize("pattern", ["database", "{{ 'database' }}"])
def test_some_play_must_match_a_host(warm: Runner, tmp_path: Path, pattern: str) -> None:
    assert "no play matches" in warm.run(Step(tmp_path / "alone", plays(pattern)))["error"]
    assert warm.facts(Step(tmp_path / "with", plays(pattern, "all"))) == {"reached": True}
