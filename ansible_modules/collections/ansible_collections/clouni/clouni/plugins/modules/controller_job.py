# SPDX-License-Identifier: GPL-3.0-or-later
"""Launches a job template, waits for the job, and says why it failed.

`awx.awx.job_launch` only says that a launch or a job has failed, and returns no artifacts.
"""

from __future__ import annotations

import json
import time
from typing import Iterable

from ansible_collections.clouni.clouni.plugins.module_utils.controller_api import (
    Api,
    Object,
    answer,
)

DOCUMENTATION = """
module: controller_job
short_description: Run a job template of an Automation Controller
description:
  - Nothing is launched if the template would ignore one of the options.
author: The clouni contributors
requirements:
  - awx.awx
options:
  job_template: {description: Its name or id., type: str, required: true}
  organization: {description: The name or id of the template's organization., type: str}
  inventory: {description: The id of the inventory to run on., type: int}
  extra_vars: {description: Variables for the playbook., type: dict}
  limit: {description: A pattern of hosts., type: str}
  tags: {description: The tags to run., type: list, elements: str}
  skip_tags: {description: The tags to skip., type: list, elements: str}
  timeout: {description: How many seconds to wait., type: int, required: true}
"""

EXAMPLES = """
- clouni.clouni.controller_job: {job_template: Harden, inventory: 7, timeout: 600}
"""

RETURN = """
id: {description: The job's id., type: str, returned: success}
url: {description: Where the API has it., type: str, returned: success}
status: {description: Its last status., type: str, returned: success}
artifacts: {description: What its playbook passed to C(set_stats)., type: dict, returned: success}
"""

# Each option's field in a launch, and what the template calls its prompt.
PROMPTS = {
    "inventory": ("inventory", "inventory"),
    "extra_vars": ("extra_vars", "variables"),
    "limit": ("limit", "limit"),
    "tags": ("job_tags", "tags"),
    "skip_tags": ("skip_tags", "skip_tags"),
}
LAST_LINES = 20
LONGEST_PAUSE = 5.0
# A job's events, of which its output and artifacts are made, are stored after it has ended.
EVENTS_WAIT = 30.0


def find_template(api: Api, wanted: Object) -> Object:
    name, within = wanted["job_template"], {}
    if wanted["organization"]:
        owner = api.client.resolve_name_to_id("organizations", wanted["organization"])
        within["organization"] = owner
    found = api.all("job_templates", name=name, **within)
    if not found and name.isdecimal():
        found = api.all("job_templates", id=name, **within)
    if not found:
        api.fail(f"the Controller shows no job template `{name}`")
    if len(found) > 1:
        api.fail(f"several organizations have a job template `{name}`\nGive an `organization`.")
    return found[0]


def launch(api: Api, wanted: Object) -> Object:
    template, fields = find_template(api, wanted), {}
    for option, (field, prompt) in PROMPTS.items():
        value = ",".join(wanted[option] or []) if option.endswith("tags") else wanted[option]
        if not value or value == template[field]:
            continue
        # The Controller would run the job without it, such as on another inventory.
        if not template[f"ask_{prompt}_on_launch"] and not is_surveyed(api, template, field, value):
            api.fail(
                f"the job template `{template['name']}` would ignore `{option}`, so it was not "
                "launched\nTurn on `Prompt on launch` for that field."
            )
        fields[field] = value
    return api.send("POST", template["related"]["launch"], **fields)


def is_surveyed(api: Api, template: Object, field: str, variables: Iterable[str]) -> bool:
    if field != "extra_vars" or not template["survey_enabled"]:
        return False
    questions = api.send("GET", template["related"]["survey_spec"]).get("spec", [])
    return set(variables) <= {question["variable"] for question in questions}


def await_field(api: Api, job: Object, field: str, seconds: float) -> Object:
    started = time.monotonic()
    while not job.get(field, True) and (waited := time.monotonic() - started) < seconds:
        time.sleep(min(max(waited / 5, 0.2), LONGEST_PAUSE))
        # To give up at a proxy's hiccup would have the next deploy launch it a second time.
        job = json.loads(api.peek(job["url"]) or "null") or job
    return job


def run(api: Api, wanted: Object) -> Object:
    job = api.send("GET", launch(api, wanted)["url"])
    job, url = await_field(api, job, "finished", wanted["timeout"]), api.url(job["url"])
    title = f"job {job['id']} of `{job['name']}`"
    if not job["finished"]:
        api.fail(f"{title} was last seen {job['status']} after {wanted['timeout']} s, at {url}")
    job = await_field(api, job, "event_processing_finished", EVENTS_WAIT)
    if job["status"] != "successful":
        said = [job["job_explanation"], job.get("result_traceback", "")]
        # A sliced job is a workflow, which has no output of its own.
        if "stdout" in job["related"]:
            said.append(api.peek(job["related"]["stdout"], format="txt") or "")
        lines = [text.strip().splitlines()[-LAST_LINES:] for text in said]
        words = "".join(f"\n{line}" for text in lines for line in text if line.strip())
        api.fail(f"{title} ended as `{job['status']}`, at {url}{words}")
    artifacts = job.get("artifacts", {})
    return {"id": str(job["id"]), "url": url, "status": job["status"], "artifacts": artifacts}


if __name__ == "__main__":
    texts = {"type": "list", "elements": "str"}
    options = {
        "job_template": {"type": "str", "required": True},
        "organization": {"type": "str"},
        "inventory": {"type": "int"},
        "extra_vars": {"type": "dict"},
        "limit": {"type": "str"},
        "tags": texts,
        "skip_tags": texts,
        "timeout": {"type": "int", "required": True},
    }
    answer(options, lambda api, wanted: {"changed": True, **run(api, wanted)})
