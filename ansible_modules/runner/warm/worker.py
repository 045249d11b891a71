# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs tasks in the playbook's process, saving a fork for each task and host."""

from __future__ import annotations

import contextvars
import copy
import os
import threading
from typing import Any

from ansible._internal import _task
from ansible.executor import task_result
from ansible.executor.process.worker import WorkerProcess
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins import loader, strategy

from ..installation import is_installed
from . import turns

# These talk to the strategy while they run, which it could not answer.
_NEED_A_WORKER = {"add_host", "group_by", "pause"}
# These sleep, which would hold up the other hosts.
_SLEEP = {"reboot", "wait_for_connection"}
_LINEAR = {"linear", "ansible.builtin.linear"}
_TRUSTED_COLLECTIONS = ("ansible.builtin", "clouni.clouni")
_CONNECTIONS = {"local", "ssh", "ansible.builtin.local", "ansible.builtin.ssh"}
_TEMPLATE_PLUGINS = (loader.filter_loader, loader.lookup_loader, loader.test_loader)


def install() -> None:
    strategy.WorkerProcess = _make_worker


def _make_worker(**job: Any) -> Any:
    is_alone = len(job["task_vars"]["ansible_play_batch"]) == 1
    if not (is_alone or _may_take_turns(job["task"])) or not _may_run_in_place(job):
        return WorkerProcess(**job)
    return _InPlace(job) if is_alone else _InThread(job)


def _may_take_turns(task: Any) -> bool:
    """A timeout needs the main thread, and other strategies never give up their turn."""
    pauses = task.loop_control and task.loop_control.pause
    repeats = task.until or task.retries or task.async_val
    return (
        task.get_play().strategy in _LINEAR
        and not (task.timeout or pauses or repeats)
        and task.action.rpartition(".")[2] not in _SLEEP
    )


def _may_run_in_place(job: dict[str, Any]) -> bool:
    """Other people's plugins may count on a process that is thrown away after the task."""
    task, variables = job["task"], job["task_vars"]
    if _has_users_template_plugins():
        return False
    if str(variables.get("ansible_connection", task.connection)) not in _CONNECTIONS:
        return False
    if "{" in task.action or task.action.rpartition(".")[2] in _NEED_A_WORKER:
        return False
    module = loader.module_loader.find_plugin_with_context(
        task.action, ignore_deprecated=True, collection_list=task.collections
    )
    action = loader.action_loader.find_plugin_with_context(
        module.action_plugin or task.action,
        ignore_deprecated=True,
        collection_list=task.collections,
    )
    return not action.resolved or action.plugin_resolved_collection in _TRUSTED_COLLECTIONS


def _has_users_template_plugins() -> bool:
    return any(
        plugins._extra_dirs or any(map(_is_users_folder, plugins.config))
        for plugins in _TEMPLATE_PLUGINS
    )


def _is_users_folder(path: str) -> bool:
    return os.path.isdir(path) and not is_installed(path)


class _InPlace:
    """What the strategy needs of a worker process. This one has ended when `start` returns."""

    exitcode = 0
    pid = None

    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job

    def is_alive(self) -> bool:
        return False

    def close(self) -> None:
        pass

    def start(self) -> None:
        for descriptor in (0, 1, 2):
            os.set_inheritable(descriptor, True)
        job = self._job
        run = _run if hasattr(_task.TaskContext, "create") else _run_on_2_19
        services = (job["loader"], job["shared_loader_obj"], job["final_q"])
        run(
            job["host"],
            _private_copy(job["task"]),
            dict(job["task_vars"]),
            job["play_context"].copy(),
            (*services, job["variable_manager"]),
            job["final_q"],
        )


class _InThread(_InPlace):
    """One host's task, beside those of the play's other hosts."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(job)
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=[self._work], daemon=True)

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        turns.take()
        self._thread.start()

    def _work(self) -> None:
        turns.take()
        try:
            super().start()
        except BaseException:
            self.exitcode = 1
            raise
        finally:
            turns.give()


def _private_copy(task: Any) -> Any:
    """Running a task fills in its templates and those of the includes around it."""
    private = task.copy(exclude_parent=True, exclude_tasks=True)
    private.loop_control = copy.copy(task.loop_control)
    child, parent = private, task._parent
    while parent is not None:
        child._parent = object.__new__(type(parent))
        vars(child._parent).update(vars(parent))
        child, parent = child._parent, parent._parent
    return private


def _run(host: Any, task: Any, variables: Any, context: Any, services: Any, queue: Any) -> None:
    with _task.TaskContext.create(task=task, task_vars=variables, host_name=host.name):
        task.squash()
        result = TaskExecutor(host, context, *services).run()
        result.finalize_registered_values()
        task.ignore_errors = result.ignore_errors
        task.ignore_unreachable = result.ignore_unreachable
        try:
            queue.send_task_result(host, task, result)
        except Exception as error:  # Such as a value that cannot be pickled.
            result = _task.UnifiedTaskResult.create_from_action_exception(error)
            result.finalize_registered_values()
            blank = type(task)()
            blank._uuid = task._uuid
            queue.send_task_result(host, blank, result)


def _run_on_2_19(
    host: Any, task: Any, variables: Any, context: Any, services: Any, queue: Any
) -> None:
    with _task.TaskContext(task):
        result = TaskExecutor(host, task, variables, context, *services).run()
        try:
            queue.send_task_result(
                task_result._RawTaskResult(host, task, result, task.dump_attrs())
            )
        except Exception as error:  # Such as a value that cannot be pickled.
            failure = {"failed": True, "msg": f"the task's result cannot be passed on: {error}"}
            queue.send_task_result(task_result._RawTaskResult(host, task, failure, {}))
