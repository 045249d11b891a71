"""The files that an operation used, and the step's `work` folder."""

from __future__ import annotations

from pathlib import Path

from differential import same_outcome
from harness import Runner, Step, play, write

_MODULE = """
    #!/usr/bin/python
    from ansible.module_utils.basic import AnsibleModule
    from {} import WORD
    AnsibleModule({{}}).exit_json(word=WORD)
    """
USED = {
    "group_vars/opera.yml": "a: 1",
    "host_vars/web/main.yml": "b: 1",
    "vars.yml": "c: 1",
    "more.yml": "d: 1",
    "imported.yml": "- include_tasks: included.yml",
    "included.yml": "- include_vars: more.yml",
    "roles/app/tasks/main.yml": '- template: {src: outer.j2, dest: "{{ work }}/out"}',
    "roles/app/defaults/main.yml": "e: 1",
    "roles/app/templates/outer.j2": "{% include 'inner.j2' %}",
    "roles/app/templates/inner.j2": "inner",
    "files/looked-up": "text",
    "table.csv": "k,v",
    "run.sh": "#!/bin/sh\ntrue",
    "library/own.py": _MODULE.format("ansible.module_utils.words"),
    "module_utils/words.py": "WORD = 1",
    "lookup_plugins/own.py": """
        from ansible.plugins.lookup import LookupBase
        class LookupModule(LookupBase):
            def run(self, terms, variables=None):
                return terms
        """,
}


def test_used_files_are_reported(warm: Runner, plain: Runner, tmp_path: Path) -> None:
    playbook = """
    - hosts: all
      gather_facts: false
      vars_files: [vars.yml]
      roles: [app]
      tasks:
        - import_tasks: imported.yml
        - copy: {src: tree, dest: "{{ work }}"}
        - script: run.sh
        - own:
        - debug: {msg: "{{ lookup('file', 'looked-up') }} {{ lookup('own', 1) }}"}
        - debug: {msg: "{{ lookup('csvfile', 'k', file='table.csv', delimiter=',') }}"}
        - {include_tasks: unused.yml, when: false}
    """
    files = {**USED, "tree/leaf": "leaf", "unused.yml": "[]", "library/unused.py": ""}
    outcome = same_outcome(warm, plain, tmp_path, playbook, files=files)
    assert outcome["status"] == 0
    assert outcome["files"] == sorted(f"ROOT/project/{n}" for n in [*USED, "site.yml", "tree"])


def test_a_users_collection_is_used_and_reported(runner: Runner, tmp_path: Path) -> None:
    """It has a preloaded collection's namespace, and is linked into the step's folder."""
    step = Step(tmp_path, play("- {clouni.own.say: {}, register: clouni_result}"))
    utils = "ansible_collections.clouni.own.plugins.module_utils.words"
    own = {"modules/say.py": _MODULE.format(utils), "module_utils/words.py": "WORD = 'own'"}
    write(tmp_path / "own/plugins", own)
    bundled = (step.dir / "collections/ansible_collections/clouni/clouni").resolve()
    (step.dir / "collections").unlink()
    namespace = step.dir / "collections/ansible_collections/clouni"
    namespace.mkdir(parents=True)
    (namespace / "clouni").symlink_to(bundled)
    (namespace / "own").symlink_to(tmp_path / "own")
    outcome = runner.run(step)
    assert outcome["hosts"]["web"]["result"]["word"] == "own"
    assert {str(tmp_path / "own/plugins" / name) for name in own} <= set(outcome["files"])


def test_work_is_searched_after_the_artifacts_folder(runner: Runner, tmp_path: Path) -> None:
    tasks = """
    - include_tasks: staged.yml
    - template: {src: staged.j2, dest: rendered}
    - set_fact: {both: "{{ lookup('file', 'both') }}", only: "{{ lookup('file', 'only') }}"}
    """
    step = Step(tmp_path, play(tasks), {"both": "artifact"})
    staged = {
        "staged.yml": "- set_fact: {included: true}",
        "staged.j2": "{% include 'only' %}",
        "both": "work",
        "only": "work",
    }
    write(step.work, staged)
    assert runner.facts(step) == {"included": True, "both": "artifact", "only": "work"}
    assert (step.work / "rendered").read_text() == "work"
