"""The warm mode gives what stock Ansible gives. Each test also says what that is."""

from __future__ import annotations

import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from differential import same_outcome
from harness import LOCAL, PYTHON, Json, Runner, play, write

Both = Callable[..., Json]
TWO_HOSTS = {"web": LOCAL, "web2": LOCAL}


@pytest.fixture
def both(warm: Runner, plain: Runner, tmp_path: Path) -> Both:
    return functools.partial(same_outcome, warm, plain, tmp_path)


def module(body: str) -> str:
    header = "#!/usr/bin/python\nimport os, sys\nfrom ansible.module_utils.basic import *\n"
    return f"{header}module = AnsibleModule({{}})\n{body}\n"


def test_roles_handlers_and_file_modules(both: Both) -> None:
    outcome = both(
        """
        - hosts: all
          gather_facts: false
          roles: [{role: app, number: 81}]
          tasks:
            - meta: flush_handlers
            - {name: line, lineinfile: {path: conf, line: more}, notify: count}
            - {name: block, blockinfile: {path: conf, block: inside, marker: "#{mark}"}}
            - {name: same, lineinfile: {path: conf, line: more}, notify: never}
        """,
        files={
            "roles/app/meta/main.yml": "dependencies: [base]",
            "roles/base/defaults/main.yml": "owner: base",
            "roles/app/templates/conf.j2": "{{ owner }}:{{ number }}\n",
            "roles/app/tasks/main.yml": """
                - name: render
                  template: {src: conf.j2, dest: "{{ work }}/conf", mode: "0640"}
                  notify: count
                """,
            "roles/app/handlers/main.yml": """
                - {name: count, set_fact: {runs: "{{ runs | default(0) + 1 }}"}}
                - {name: never, fail: {}}
                """,
        },
    )
    assert outcome["work"] == {"conf": ["base:81\nmore\n#BEGIN\ninside\n#END\n", "0o100640"]}
    assert outcome["hosts"]["web"]["facts"] == {"runs": 2}
    assert outcome["hosts"]["web"]["changed"] == ["app : render", "line", "block"]


def test_rescued_and_ignored_failures_are_left_out(both: Both) -> None:
    outcome = both(
        play("""
        - block:
            - fail: {msg: first}
          rescue:
            - set_fact: {cause: "{{ ansible_failed_result.msg }}"}
          always:
            - set_fact: {always: true}
        - {fail: {msg: second}, ignore_errors: true}
        - name: items
          shell: echo out {{ item }}; echo err {{ item }} >&2; exit {{ item }}
          loop: [0, 3]
        """)
    )
    (failure,) = outcome["failures"]
    assert (outcome["status"], outcome["error"]) == (2, None)
    assert (failure["task"], failure["stdout"], failure["stderr"]) == ("items", "out 3", "err 3")
    assert failure["source"] == "ROOT/project/site.yml:12"
    assert "non-zero return code" in failure["message"]
    assert outcome["hosts"]["web"]["facts"] == {"cause": "first", "always": True}
    assert outcome["hosts"]["web"]["failed"] and not outcome["hosts"]["web"]["finished"]


def test_a_task_that_runs_again_is_templated_again(both: Both) -> None:
    outcome = both(
        play("""
        - include_tasks: inner.yml
          loop: [a, b]
          loop_control: {loop_var: outer}
        - set_fact: {leaked: "{{ [item is defined, outer is defined, own is defined] }}"}
        - debug: {msg: "{{ listed.append(9) }}"}
          vars: {own: 1}
        - set_fact: {after: "{{ listed }}"}
        """),
        files={
            "group_vars/opera.yml": "listed: [1]",
            "inner.yml": """
                - set_fact: {seen: "{{ seen | default([]) + [outer ~ item ~ i] }}"}
                  with_sequence: count=2
                  loop_control: {index_var: i, label: "{{ outer }}", pause: "{{ 0 }}"}
                """,
        },
    )
    assert outcome["hosts"]["web"]["facts"] == {
        "seen": ["a10", "a21", "b10", "b21"],
        "leaked": [False, False, False],
        "after": [1],
    }


@pytest.mark.parametrize("hosts", [{"web": LOCAL}, TWO_HOSTS])
def test_an_imports_keywords_are_templated_for_each_task(both: Both, hosts: Json) -> None:
    outcome = both(
        play("""
        - set_fact: {word: "{{ inventory_hostname }}"}
        - import_tasks: inner.yml
          environment: {WORD: "{{ word }}"}
          ignore_errors: "{{ word == 'later' }}"
        - set_fact: {seen: "{{ first.stdout }} {{ second.stdout }}"}
        """),
        files={
            "inner.yml": """
                - {shell: echo $WORD, register: first}
                - set_fact: {word: later}
                - {shell: echo $WORD; false, register: second}
                """
        },
        hosts=hosts,
    )
    for name in hosts:
        assert outcome["hosts"][name]["facts"]["seen"] == f"{name} later"


def test_the_hosts_of_a_play_work_at_once_and_apart(both: Both) -> None:
    """Each waits for all the others, by a module, by a shell and between retries."""
    outcome = both(
        play("""
        - template: {src: own.j2, dest: "{{ work }}/{{ item }}-{{ inventory_hostname }}"}
          loop: [x, y]
        - shell: touch 1{{ inventory_hostname }}; until ls 1a 1b 1c; do sleep .1; done
        - raw: touch 2{{ inventory_hostname }}; until ls 2a 2b 2c; do sleep .1; done
        - {shell: "touch 3{{ inventory_hostname }}; ls 3a 3b 3c", retries: 30, delay: 1}
        - {command: "cat x-{{ inventory_hostname }}", register: own, timeout: 60}
        - set_fact: {read: "{{ own.stdout }}"}
        """),
        files={"own.j2": "{{ item }} on {{ inventory_hostname }}"},
        hosts=dict.fromkeys("abc", LOCAL),
    )
    assert [host["facts"]["read"] for host in outcome["hosts"].values()] == [
        f"x on {name}" for name in "abc"
    ]


def test_environment_until_timeout_and_lookups(both: Both) -> None:
    outcome = both(
        play("""
        - shell: echo "$WORD:$PWD"; date +%Z
          environment: {WORD: "it's $(id) é", TZ: XYZ-3}
          register: first
        - shell: echo "${WORD-unset}:$PYTHONHASHSEED"
          environment: {PYTHONHASHSEED: 1}
          register: second
        - shell: echo x >>tries; wc -l <tries
          register: tries
          until: tries.stdout | int == 2
          delay: 0
        - {pause: {seconds: 1}, timeout: 30}
        - {command: sleep 3, timeout: 1, ignore_errors: true, register: slow}
        - set_fact:
            said: ["{{ first.stdout }}", "{{ second.stdout }}", "{{ tries.attempts }}"]
            slow: "{{ slow is failed }}"
            piped: "{{ lookup('pipe', 'echo noise >&2 && cat && echo piped') }}"
        """)
    )
    assert outcome["hosts"]["web"]["facts"] == {
        "said": ["it's $(id) é:ROOT/step/work\nXYZ", "unset:1", 2],
        "slow": True,
        "piped": "piped",
    }


def test_async(both: Both) -> None:
    outcome = both(
        play("""
        - {command: echo done, async: 30, poll: 1, register: job}
        - set_fact: {said: "{{ job.stdout }}"}
        """)
    )
    assert outcome["hosts"]["web"]["facts"] == {"said": "done"}


def test_become(both: Both, sudo_hosts: Json) -> None:
    outcome = both(
        play("""
        - {command: id -un, become: true, become_user: nobody, register: other}
        - {command: id -un, become: true, register: admin}
        - set_fact: {users: "{{ other.stdout }} {{ admin.stdout }}"}
        """),
        hosts=sudo_hosts,
    )
    assert outcome["hosts"]["web"]["facts"] == {"users": "nobody root"}


def test_delegation_run_once_stats_and_new_hosts(both: Both) -> None:
    outcome = both(
        """
        - hosts: all
          gather_facts: false
          tasks:
            - {set_fact: {once: "{{ inventory_hostname }}"}, run_once: true}
            - {set_fact: {given: 1}, delegate_to: db, delegate_facts: true, run_once: true}
            - {set_stats: {data: {total: "{{ item }}"}}, loop: [1, 2], no_log: true}
            - {set_stats: {data: {who: "{{ inventory_hostname }}"}, aggregate: false}}
            - {set_stats: {data: {shared: [1]}, per_host: true}, run_once: true}
            - {command: echo hi, delegate_to: db, run_once: true, register: said}
        - hosts: web
          gather_facts: false
          tasks:
            - add_host: {name: late, groups: made, ansible_connection: local}
            - group_by: {key: sorted}
        - hosts: made:sorted
          gather_facts: false
          tasks:
            - set_fact: {said: "{{ hostvars.web2.said.stdout }}"}
        """,
        hosts=TWO_HOSTS,
        others={"db": LOCAL},
    )
    hosts = outcome["hosts"]
    assert hosts["web2"]["facts"] == {"once": "web"}
    assert hosts["web2"]["stats"] == {"total": 3, "who": "web2", "shared": [1]}
    assert (hosts["db"]["facts"], hosts["late"]["facts"]) == ({"given": 1}, {"said": "hi"})


@pytest.mark.parametrize(
    ("keyword", "task", "finished"),
    [
        ("serial: 1", "fail: {}", ["a"]),
        ("any_errors_fatal: true", "fail: {}", []),
        ("strategy: free", "fail: {}", ["a", "c"]),
        ("serial: 1", "meta: end_play", ["a", "b", "c"]),
        ("serial: 2", "meta: end_host", ["a", "b", "c"]),
    ],
)
def test_finished_hosts(both: Both, keyword: str, task: str, finished: list[str]) -> None:
    outcome = both(
        f"""
        - hosts: all
          gather_facts: false
          {keyword}
          tasks:
            - {{{task}, when: inventory_hostname == 'b'}}
            - debug:
        """,
        hosts=dict.fromkeys("abc", LOCAL),
    )
    assert [name for name, host in outcome["hosts"].items() if host["finished"]] == finished
    assert [name for name, host in outcome["hosts"].items() if host["failed"]] == (
        ["b"] if task.startswith("fail") else []
    )


def test_a_failed_play_for_another_host_leaves_nobody_finished(both: Both) -> None:
    other = "- {hosts: localhost, gather_facts: false, tasks: [fail: {}]}"
    outcome = both(play("- debug:\n") + other)
    assert not any(host["finished"] for host in outcome["hosts"].values())


def test_vault(both: Both, tmp_path: Path) -> None:
    write(tmp_path, {"password": "open", "vars.yml": "word: sealed", "file": "inside"})
    option = ["--vault-password-file", str(tmp_path / "password")]
    encrypt = [PYTHON, "-m", "ansible.cli.vault", "encrypt", *option, "vars.yml", "file"]
    subprocess.run(encrypt, cwd=tmp_path, check=True, input=b"", capture_output=True)
    outcome = both(
        play("""
        - include_vars: vars.yml
        - copy: {src: file, dest: "{{ work }}/{{ word }}", mode: "0600"}
        """),
        files={name: (tmp_path / name).read_bytes() for name in ("vars.yml", "file")},
        args=option,
    )
    assert outcome["work"] == {"sealed": ["inside", "0o100600"]}


def test_the_users_modules_and_plugins(both: Both) -> None:
    outcome = both(
        play("""
        - {own: {}, register: own}
        - {old: {}, register: old}
        - {counted: {}}
        - {counted: {}, register: counted}
        - set_fact: {got: "{{ [own.word | twice, old.word, counted.calls] }}"}
        """),
        files={
            "module_utils/words.py": "WORD = 'ab'",
            "library/own.py": module(
                "from ansible.module_utils.words import WORD\n"
                "open('unclosed', 'w').write('flushed')\nmodule.exit_json(word=WORD)"
            ),
            "library/old": '#!/bin/sh\necho \'{"word": "sh"}\'',
            "filter_plugins/twice.py": """
                class FilterModule:
                    def filters(self):
                        return {"twice": lambda text: text * 2}
                """,
            "action_plugins/counted.py": """
                from ansible.plugins.action import ActionBase
                calls = []
                class ActionModule(ActionBase):
                    def run(self, tmp=None, task_vars=None):
                        calls.append(1)
                        return {"calls": len(calls)}
                """,
        },
    )
    assert outcome["hosts"]["web"]["facts"] == {"got": ["abab", "sh", 1]}
    assert outcome["work"]["unclosed"][0] == "flushed"


def test_crashing_modules(both: Both) -> None:
    outcome = both(
        play("""
        - {raises: {}, register: raised, ignore_errors: true}
        - {killed: {}, register: killed, ignore_errors: true}
        - set_fact: {message: "{{ raised.msg }}", status: "{{ killed.rc }}"}
        - exits:
        """),
        files={
            "library/raises.py": module("raise ValueError('boom')"),
            "library/exits.py": module("print('noise'); sys.exit('last words')"),
            "library/killed.py": module("os.kill(os.getpid(), 9)"),
        },
    )
    facts, (failure,) = outcome["hosts"]["web"]["facts"], outcome["failures"]
    assert "boom" in facts["message"] and facts["status"] == 137
    assert (failure["stdout"], failure["stderr"]) == ("noise\n", "last words\n")


def test_a_module_can_respawn_under_another_interpreter(both: Both) -> None:
    body = (
        "from ansible.module_utils.common.respawn import has_respawned, respawn_module\n"
        "if not has_respawned(): respawn_module(sys.executable)\n"
        "module.exit_json(again=has_respawned())"
    )
    outcome = both(
        play('- {again: {}, register: r}\n- set_fact: {again: "{{ r.again }}"}'),
        files={"library/again.py": module(body)},
    )
    assert outcome["hosts"]["web"]["facts"] == {"again": True}


def test_no_log_hides_a_failure_but_not_the_outputs(both: Both) -> None:
    outcome = both(
        play("""
        - {set_fact: {"k{{ item }}": "{{ item }}"}, loop: [1, 2], no_log: true}
        - {ping: {data: whole}, register: clouni_result, no_log: true}
        - {shell: echo hidden-word >&2; false, no_log: true}
        """)
    )
    assert outcome["hosts"]["web"]["facts"] == {"k1": 1, "k2": 2}
    assert outcome["hosts"]["web"]["result"]["ping"] == "whole"
    assert "no_log" in outcome["failures"][0]["message"]
    assert "hidden-word" not in str(outcome)


def test_check_mode(both: Both) -> None:
    outcome = both(
        play("""
        - {name: would, file: {path: made, state: touch}}
        - command: touch made
        - {raw: touch made, loop: [1, 2]}
        - clouni.clouni.script: {src: make.sh}
        - {command: touch made, when: false}
        - {command: touch made, loop: []}
        """),
        files={"make.sh": "touch made"},
        args=["--check"],
    )
    host = outcome["hosts"]["web"]
    assert (host["unchecked"], host["changed"], outcome["work"]) == (3, ["would"], {})


def test_gathered_facts_are_used_but_not_reported(both: Both) -> None:
    outcome = both(
        """
        - hosts: all
          gather_subset: ["!all", "!min", env, platform]
          tasks:
            - set_fact:
                python: "{{ ansible_facts.python_version }}"
                names: "{{ ansible_facts.env | select('search', 'CLOUNI_STEP|^PYTHONPATH') }}"
        """
    )
    facts = outcome["hosts"]["web"]["facts"]
    assert facts.keys() == {"python", "names"}
    assert facts["python"].startswith("3.")
    assert facts["names"] == list(os.environ.keys() & {"PYTHONPATH"})


def test_builtin_modules_with_their_own_ways(both: Both) -> None:
    outcome = both(
        play("""
        - file: {path: parts, state: directory}
        - copy: {content: "b\\n", dest: "{{ work }}/parts/2", mode: "0644"}
        - shell: echo a >parts/1; tar cf ../parts.tar parts; rm -r parts
        - unarchive: {src: "{{ work }}/../parts.tar", dest: "{{ work }}"}
        - assemble: {src: "{{ work }}/parts", dest: "{{ work }}/whole", mode: "0644"}
        - fetch: {src: "{{ work }}/whole", dest: "{{ work }}/fetched", flat: true}
        - get_url: {url: "file://{{ work }}/fetched", dest: "{{ work }}/got", mode: "0644"}
        - {slurp: {src: got}, register: read}
        - {find: {paths: parts}, register: found}
        - set_fact: {got: "{{ [read.content | b64decode, found.matched] }}"}
        """)
    )
    assert outcome["hosts"]["web"]["facts"] == {"got": ["a\nb\n", 2]}
