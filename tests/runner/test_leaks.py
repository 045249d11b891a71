"""Nothing passes from one operation to the next, though they share processes."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from harness import PYTHON, Runner, Step, play, write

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


_BUSY_PLAYBOOK = """
    - hosts: all
      gather_subset: [min]
      roles: [own]
      vars_files: [more.yml]
      module_defaults: {command: {chdir: /}}
      environment: {LEFT: behind}
      handlers: [{name: told, debug: {msg: "{{ lookup('clouni.clouni.secret', 'key') }}"}}]
      tasks:
        - {template: {src: page.j2, dest: "{{ work }}/page"}, notify: told}
        - {command: "echo {{ item }}", with_sequence: count=2, register: said, timeout: 60}
        - set_fact: {left: "{{ said | to_json | b64encode | hash('md5') }}", cacheable: true}
        - add_host: {name: added, groups: new}
        - group_by: {key: sorted}
        - block: [fail: {}]
          rescue: [include_vars: more.yml, set_stats: {data: {left: 1}}]
        - debug: {msg: "{{ query('fileglob', '*') + [play_hosts] }}", msg: twice}
        - meta: refresh_inventory
    """
_BUSY_FILES = {
    "roles/own/tasks/main.yml": "- stat: {path: /}",
    "more.yml": "more: 1",
    "page.j2": "{{ more }}",
    "group_vars/all.yml": "grouped: 1",
}


# Each depends on nothing that a step gives it.
_CACHES = {
    *("_string_encoding_check_enabled", "_fattributes", "_plugin_should_run"),
    *("get_all_plugin_loaders", "get_plugin_loader_namespace", "_get_builtin_routing_metadata"),
    *("_get_field_name_to_result_key_mapping", "get_result_key_to_resolved_field_mapping"),
    *("LocalManager", "_server_ready"),
    *("load_from_file.wrapper", "modify_module.wrapper"),  # The runner's inventory and payloads.
}


def test_a_reused_process_has_only_caches_changed(tmp_path: Path) -> None:
    step = Step(tmp_path, _BUSY_PLAYBOOK, _BUSY_FILES, args=["--diff", "-vv"])
    audit = [PYTHON, Path(__file__).with_name("audit.py"), step.dir, *step.arguments()]
    changed = json.loads(subprocess.check_output(audit))
    assert changed, "the audit sees the caches"
    assert [path for path in changed if not any(name in path for name in _CACHES)] == []


def test_only_a_process_that_ran_ansibles_own_code_is_reused(tmp_path: Path) -> None:
    """Two processes take turns, so the third step follows the first."""
    tasks = """
    - set_fact:
        process: "{{ lookup('pipe', 'echo $PPID') }}"
        seen: "{{ [left is defined, 'added' in hostvars, extra is defined, ansible_check_mode] }}"
    - set_fact: {left: 1, cacheable: true}
    - add_host: {name: added}
    - debug: {msg: once, msg: twice}
    """
    own = {"callback_plugins/own.py": "from ansible.plugins.callback.tree import CallbackModule"}
    options = [{"args": ["-C", "-e", "extra=1"]}, {}, {}, {}, {"files": own}, {}, {}, {}]
    steps = [Step(tmp_path / str(n), play(tasks), **each) for n, each in enumerate(options)]
    with Runner("warm") as runner:
        facts = [runner.facts(step) for step in steps]
    processes = [each["process"] for each in facts]
    assert processes[0] == processes[2]
    assert processes[4] in processes[:4] and processes[4] not in processes[5:]
    assert [each["seen"] for each in facts] == [[False, False, True, True], *[[False] * 4] * 7]
    assert all("duplicate mapping key" in step.log.read_text() for step in steps)


def test_ansibles_small_modules_share_a_process_and_start_clean(tmp_path: Path) -> None:
    tasks = """
    - shell: echo $PPID $PWD ${LEFT-} $(umask)
      args: {chdir: "{{ item.0 or omit }}", executable: /bin/sh}
      environment: "{{ item.1 }}"
      loop: [[/, {LEFT: behind}], ["", {}]]
      register: shells
    - command: {cmd: "true", executable: /bin/sh}
    - command: "true"
      register: quiet
    - set_fact:
        said: "{{ shells.results | map(attribute='stdout') | map('split') }}"
        warned: "{{ 'warnings' in quiet }}"
    """
    step = Step(tmp_path, play(tasks))
    with Runner("warm") as runner:
        facts = runner.facts(step)
    (process, *first), (same, *second) = facts["said"]
    assert process == same
    assert (first[:2], second) == (["/", "behind"], [str(step.work), first[2]])
    assert "'executable' is no longer supported" in step.log.read_text() and not facts["warned"]


def test_temporary_folders_are_kept_without_a_shell(tmp_path: Path) -> None:
    for program in ("mkdir", "chmod", "rm"):
        write(tmp_path, {f"bin/{program}": "#!/bin/sh\nexit 1\n"})
        (tmp_path / "bin" / program).chmod(0o755)
    (temp := tmp_path / "temp").mkdir()
    step = Step(tmp_path, play('- copy: {content: text, dest: "{{ work }}/file"}'))
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "ANSIBLE_REMOTE_TMP": str(temp)}
    with Runner("warm", env=env) as runner:
        runner.facts(step)
    assert (step.work / "file").read_text() == "text" and not any(temp.iterdir())
