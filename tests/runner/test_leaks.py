"""Nothing passes from one operation to the next, though they share processes."""

from __future__ import annotations

from pathlib import Path

from harness import Runner, Step, play, write

_PROBE = """
    #!/usr/bin/python
    import os, tempfile
    from ansible.module_utils import basic
    module = basic.AnsibleModule({})
    seen = [os.getcwd(), os.environ.get("LEFT"), getattr(basic, "LEFT", None), os.umask(0o777)]
    os.environ["LEFT"] = basic.LEFT = "behind"
    os.chdir("/")
    module.warn("from the probe")
    module.exit_json(seen=seen, temp=tempfile.gettempdir(), version=%r)
    """


def test_a_module_starts_clean(warm: Runner, tmp_path: Path) -> None:
    results = []
    for name in ("first", "second"):
        (tmp_path / name / "temp").mkdir(parents=True)
        tasks = (
            '- {probe: {}, register: clouni_result, environment: {TMPDIR: "{{ work }}/../../temp"}}'
        )
        step = Step(tmp_path / name, play(tasks), {"library/probe.py": _PROBE % name})
        result = warm.run(step)["hosts"]["web"]["result"]
        assert result["seen"][:3] == [str(step.work), None, None]
        assert (result["version"], result["temp"]) == (name, str(step.root / "temp"))
        assert step.log.read_text().count("from the probe") == 1
        results.append(result)
    assert results[0]["seen"][3] == results[1]["seen"][3] != 0o777


def test_a_playbook_starts_clean(warm: Runner, tmp_path: Path) -> None:
    own_filter = """
        class FilterModule:
            def filters(self):
                return {"upper": lambda text: "shadowed"}
        """
    first = """
    - set_fact: {left: "{{ 'a' | upper }}", cacheable: true}
    - add_host: {name: added}
    - set_fact: {drawn: "{{ 1000000000 | random }}"}
    """
    second = """
    - set_fact:
        seen: "{{ [left is defined, 'added' in hostvars, 'a' | upper, ansible_check_mode] }}"
        drawn: "{{ 1000000000 | random }}"
    - debug: {msg: "{{ lookup('clouni.clouni.secret', 'key') }}"}
      register: r
      ignore_errors: true
    - set_fact: {has_secret: "{{ r is succeeded }}"}
    """
    files = {"filter_plugins/own.py": own_filter}
    before = warm.facts(Step(tmp_path / "1", play(first), files, args=["-C"], secrets={"key": 1}))
    after = warm.facts(Step(tmp_path / "2", play(second)))
    assert before["left"] == "shadowed"
    assert (after["seen"], after["has_secret"]) == ([False, False, "A", False], False)
    assert before["drawn"] != after["drawn"]


def test_an_overridden_module_util_stays_with_its_step(warm: Runner, tmp_path: Path) -> None:
    """Every module imports this file, so the agent already has the usual one loaded."""
    ping = play("- {ping: {}, register: clouni_result}")
    override = {"module_utils/errors.py": "raise SystemExit('overridden')"}
    assert warm.run(Step(tmp_path / "before", ping))["status"] == 0
    (failure,) = warm.run(Step(tmp_path / "own", ping, override))["failures"]
    assert "overridden" in failure["stderr"]
    assert warm.run(Step(tmp_path / "after", ping))["status"] == 0


def test_modules_run_in_forks_of_one_interpreter(warm: Runner, tmp_path: Path) -> None:
    """A string's hash differs between interpreters, so this fails if the fast path is lost."""
    probe = """
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(hash=hash("text"))
        """
    hashes = set()
    for name in ("first", "second"):
        step = Step(tmp_path / name, play("- {probe: {}, register: clouni_result}"))
        write(step.project, {"library/probe.py": probe})
        hashes.add(warm.run(step)["hosts"]["web"]["result"]["hash"])
    assert len(hashes) == 1


def test_steps_that_share_an_inventory_read_it_as_it_is(warm: Runner, tmp_path: Path) -> None:
    """From the third step on, the runner has parsed it ahead."""
    shared = tmp_path / "cluster.yml"
    tasks = """
    - set_fact: {seen: "{{ [word, templated, literal, 'added' in groups] }}"}
    - add_host: {name: web, groups: added, word: changed}
    """

    class SharingStep(Step):
        def arguments(self) -> list[str]:
            return ["-i", str(shared), *super().arguments()]

    for index, word in enumerate(["one"] * 5 + ["two"]):
        variables = f"word: {word}, templated: '{{{{ 1 + 1 }}}}', literal: !unsafe '{{{{ 1 }}}}'"
        shared.write_text(f"all:\n  hosts:\n    web: {{{variables}}}\n")
        facts = warm.facts(SharingStep(tmp_path / str(index), play(tasks)))
        assert facts["seen"] == [word, 2, "{{ 1 }}", False]


def test_calls_through_one_keeper_start_alike(warm: Runner, tmp_path: Path) -> None:
    probe = """
        import os, signal
        from ansible.module_utils.basic import AnsibleModule
        start = [
            len(os.listdir("/dev/fd")),
            signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL,
            signal.set_wakeup_fd(-1),
            os.environ.get("LEFT"),
        ]
        os.environ["LEFT"] = "behind"
        AnsibleModule({}).exit_json(start=start, keeper=os.getppid())
        """
    tasks = play("- {probe: {}, loop: [1, 2, 3, 4], register: clouni_result}")
    outcome = warm.run(Step(tmp_path, tasks, {"library/probe.py": probe}))
    results = outcome["hosts"]["web"]["result"]["results"]
    assert len({result["keeper"] for result in results}) == 1
    descriptors = results[0]["start"][0]
    assert [result["start"] for result in results] == [[descriptors, True, -1, None]] * 4
