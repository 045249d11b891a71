"""Jobs of an imitated Automation Controller. No playbook runs: a job notes the hosts it saw.

Its variables `fail` and `seconds` make it fail with that message, and take that long. With
`outage: N`, the Nth look at it meets a 502.
"""

import json
import time

from controller_store import Object, Store, refusal
from json_api import Reply

PROMPTS = {
    "inventory": "ask_inventory_on_launch",
    "extra_vars": "ask_variables_on_launch",
    "limit": "ask_limit_on_launch",
    "job_tags": "ask_tags_on_launch",
    "skip_tags": "ask_skip_tags_on_launch",
}


def add_template(store: Store, name: str, *, prompts: bool, inventory: int | None) -> None:
    fields = dict.fromkeys(PROMPTS, "") | dict.fromkeys(PROMPTS.values(), prompts)
    fields |= {"inventory": inventory, "survey_enabled": False}
    store.add("job_templates", name=name, organization=1, **fields)


def launch(store: Store, template: Object, given: Object) -> Object:
    ignored = {key: value for key, value in given.items() if not template.get(PROMPTS.get(key, ""))}
    fields = {key: template[key] for key in PROMPTS}
    fields |= {key: value for key, value in given.items() if key not in ignored}
    if fields["inventory"] not in store.objects["inventories"]:
        raise refusal("inventory", "Job Template 'inventory' is missing or undefined.")
    variables = fields["extra_vars"] or {}
    hosts = store.within(fields["inventory"], "hosts")
    job = store.add(
        "jobs",
        **fields | {"extra_vars": json.dumps(variables)},
        name=template["name"],
        status="pending",
        failed=False,
        finished=None,
        event_processing_finished=False,
        job_explanation="",
        artifacts={},
        _ends=time.monotonic() + float(variables.get("seconds", 0.1)),
        _failure=variables.get("fail"),
        _looks_to_outage=variables.get("outage", 0),
        _hosts=sorted(host["name"] for host in hosts if host["enabled"]),
    )
    return job | {"job": job["id"], "ignored_fields": ignored}


def advance(job: Object) -> None:
    """One look later than its end, its events have been stored."""
    job["_looks_to_outage"] -= 1
    if job["_looks_to_outage"] == 0:
        raise Reply(502, "Bad Gateway")
    if job["finished"]:
        job["event_processing_finished"] = True
        job["artifacts"] = {} if job["failed"] else {"hosts": job["_hosts"]}
    elif time.monotonic() < job["_ends"]:
        job["status"] = "running"
    else:
        job["failed"] = bool(job["_failure"])
        job["status"] = "failed" if job["failed"] else "successful"
        job["finished"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def output(job: Object) -> str:
    if not job["event_processing_finished"]:
        return ""
    failure = json.dumps({"changed": False, "msg": job["_failure"]})
    line = "fatal: [{}]: FAILED! => {}" if job["failed"] else "ok: [{}]"
    return "\n".join(["PLAY [all] ***", *(line.format(host, failure) for host in job["_hosts"])])
