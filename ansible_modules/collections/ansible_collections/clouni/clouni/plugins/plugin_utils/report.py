# SPDX-License-Identifier: GPL-3.0-or-later
"""Gathers what happened on each host from Ansible's uncensored task results."""

from __future__ import annotations

import datetime
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible import constants
from ansible.executor.stats import AggregateStats

from .channel import Channel
from .targets import Targets

RESULT_VARIABLE = "clouni_result"
_SCRIPT_ACTION = "clouni.clouni.script"
_INTERNAL_KEYS = ("_ansible_", "ansible_parsed")
_HIDDEN = "the output is hidden because the task has `no_log: true`"

Result = Mapping[str, Any]


@dataclass
class _Host:
    changed: list[str] = field(default_factory=list)
    unchecked: int = 0
    facts: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    rescued: int = 0


class Report:
    def __init__(self, queue: Any, targets: Targets, supervisor: Channel) -> None:
        self._queue = queue
        self._targets = targets
        self._supervisor = supervisor
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._stats = AggregateStats()
        self._failures: list[dict[str, Any]] = []
        self._play: Any = None
        self._ended = False

    def observe(self, event: str, *args: Any, **kwargs: Any) -> None:
        if event in ("v2_playbook_on_task_start", "v2_playbook_on_handler_task_start"):
            if not args[0].implicit:
                self._supervisor.send("task", name=_plain(args[0].get_name()))
        elif event == "v2_playbook_on_play_start":
            self._play = args[0]
        elif event == "v2_playbook_on_stats":
            self._ended = True
        elif event.removeprefix("v2_runner_on_") in ("ok", "failed", "unreachable", "skipped"):
            self._record(event.removeprefix("v2_runner_on_"), args[0], **kwargs)

    def send(self) -> None:
        unreachable = set(self._queue._unreachable_hosts)
        stopped = unreachable | set(self._queue._failed_hosts)
        # A host can recover later, through a rescued include or `meta: clear_host_errors`.
        failures = [each for each in self._failures if each["host"] in stopped or not self._ended]
        failed = {each["host"] for each in failures if not each["unreachable"]}
        hosts = {
            name: {
                "failed": name in failed,
                "unreachable": name in unreachable,
                "finished": self._ended and self._targets.is_finished(name, stopped),
                "changed": self._hosts[name].changed,
                "unchecked": self._hosts[name].unchecked,
                "facts": self._hosts[name].facts,
                "stats": self._stats.custom.get(name, {}),
                "result": self._hosts[name].result,
            }
            for name in sorted({*self._targets.hosts(), *self._hosts})
        }
        self._supervisor.send("report", hosts=hosts, failures=failures, ended=self._ended)

    def _record(self, outcome: str, raw: Any, ignore_errors: bool = False) -> None:
        name, task, result = raw.host.name, raw.task, _uncensored(raw)
        host = self._hosts[name]
        items = result.get("results", []) if task.loop is not None else [result]
        if result.get("changed"):
            host.changed.append(_plain(task.get_name()))
        if task.check_mode and any(map(_is_unchecked, items)):
            host.unchecked += 1
        if _registers_result(task):
            whole = _plain({k: v for k, v in result.items() if not k.startswith(_INTERNAL_KEYS)})
            for each in self._sharing(name, task):
                self._hosts[each].result = whole
        if outcome == "ok":
            for item in items:
                self._keep_outputs(name, task, item)
        elif outcome == "unreachable" and not task.ignore_unreachable:
            self._failures.append(_failure(name, task, result, items, "unreachable"))
        elif outcome == "failed" and not ignore_errors:
            rescued = self._queue._stats.rescued.get(name, 0)
            if rescued == host.rescued:
                self._failures.append(_failure(name, task, result, items, "failed"))
            host.rescued = rescued

    def _keep_outputs(self, name: str, task: Any, item: Result) -> None:
        if task.action in constants._ACTION_SET_FACT:
            owners = self._sharing(name, task)
            if task.delegate_to and task.delegate_facts:
                delegated = item.get("_ansible_delegated_vars", {})
                owners = [delegated.get("ansible_delegated_host", task.delegate_to)]
            for owner in owners:
                self._hosts[owner].facts.update(_plain(item.get("ansible_facts", {})))
        elif _SCRIPT_ACTION in (task.action, task.resolved_action):
            for owner in self._sharing(name, task):
                self._hosts[owner].facts.update(_plain(item.get("outputs", {})))
        elif stats := item.get("ansible_stats"):
            aggregate = stats.get("aggregate", True)
            store = self._stats.update_custom_stats if aggregate else self._stats.set_custom_stats
            for owner in self._sharing(name, task):
                for key, value in _plain(stats.get("data", {})).items():
                    store(key, value, owner)

    def _sharing(self, name: str, task: Any) -> list[str]:
        """The hosts that get a task's result."""
        if not task.run_once:
            return [name]
        batch = self._queue.get_inventory().get_hosts(self._play.hosts)
        return [host.name for host in batch if host.name not in self._queue._unreachable_hosts]


def _uncensored(raw: Any) -> Result:
    if hasattr(raw, "utr"):
        return dict(raw.utr.as_result_dict(for_round_trip=True))
    return dict(raw._return_data)  # ansible-core 2.19


def _registers_result(task: Any) -> bool:
    names = task.register if isinstance(task.register, Mapping) else [task.register]
    return RESULT_VARIABLE in names


def _is_unchecked(item: Result) -> bool:
    if not item.get("skipped") or "false_condition" in item:
        return False
    # `raw` may give no reason; `script` also skips for its `creates` option.
    return "msg" not in item or bool(re.search("check.mode", str(item["msg"]), re.IGNORECASE))


def _failure(
    host: str, task: Any, result: Result, items: list[Result], outcome: str
) -> dict[str, Any]:
    cause = next((item for item in items if item.get(outcome)), result)
    if task.no_log is True or result.get("_ansible_no_log") or cause.get("_ansible_no_log"):
        cause = {"msg": _HIDDEN}
    message = cause.get("msg") or cause.get("reason")
    if not message:
        message = "`failed_when` is true" if cause.get("failed_when_result") else "the task failed"
    failure = {
        "host": host,
        "task": task.get_name(),
        "source": task.get_path(),
        "message": message,
        "stderr": cause.get("stderr") or cause.get("module_stderr") or "",
        "stdout": cause.get("stdout") or cause.get("module_stdout") or "",
    }
    texts = {key: str(_plain(value)) for key, value in failure.items()}
    return {**texts, "unreachable": outcome == "unreachable"}


def _plain(value: Any) -> Any:
    """A copy that any strict JSON parser accepts: no NaN, lone surrogate or foreign type."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    # Ansible wraps warnings and errors in summaries of an event.
    return _plain(str(value.event.msg if hasattr(value, "event") else value))
