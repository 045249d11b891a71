# SPDX-License-Identifier: GPL-3.0-or-later
"""Attaches the callback's jobs to Ansible's executor."""

from __future__ import annotations

import functools
import multiprocessing
import os
from typing import Any

from ansible import constants
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.executor.task_executor import TaskExecutor
from ansible.executor.task_queue_manager import AnsibleEndPlay, TaskQueueManager
from ansible.playbook.base import Base
from ansible.plugins import action
from ansible.plugins.strategy import StrategyBase

from . import channel, facts, used_files
from .patching import Wrapper, around
from .report import Report
from .targets import Targets


@functools.cache
def install() -> None:
    """Waits for the playbook to start, which is when its folder and plays are known."""
    supervisor = channel.current()

    @around(TaskQueueManager, "send_callback")
    def start(send: Wrapper, queue: Any, event: str, *args: Any, **kwargs: Any) -> None:
        send(queue, event, *args, **kwargs)
        if event != "v2_playbook_on_start":
            return
        TaskQueueManager.send_callback = send
        playbook = args[0]
        targets = Targets(playbook.get_plays(), queue.get_inventory())
        _follow_plays(targets)
        _use_work_folder(os.path.join(playbook._basedir, "work"))
        _silence_discovery()
        if folder := os.environ.get("CLOUNI_FACTS"):
            facts.share(folder)
        if supervisor:
            # Ansible cannot remove these if it is killed.
            supervisor.send("temp", path=constants.DEFAULT_LOCAL_TMP)
            if sockets := vars(multiprocessing.current_process())["_config"].get("tempdir"):
                supervisor.send("lasting_temp", path=sockets)
            _report_task_folders(supervisor)
            used_files.watch(queue.get_loader(), supervisor)
            _report(Report(queue, targets, supervisor))
        targets.check_ahead()


def _report_task_folders(supervisor: channel.Channel) -> None:
    """Those on this machine, where `copy` and `template` put content that may be secret."""

    @around(action.ActionBase, "_make_tmp_path")
    def make(stock: Wrapper, plugin: Any, *args: Any, **kwargs: Any) -> Any:
        folder = stock(plugin, *args, **kwargs)
        outlives_step = plugin._task.async_val or constants.DEFAULT_KEEP_REMOTE_FILES
        if plugin._connection.transport == "local" and not outlives_step:
            supervisor.send("temp", path=folder)
        return folder


def _follow_plays(targets: Targets) -> None:
    @around(PlaybookExecutor, "_get_serialized_batches")
    def reach(batches: Wrapper, executor: Any, play: Any) -> Any:
        targets.reach(play)
        return batches(executor, play)

    @around(TaskQueueManager, "run")
    def run_batch(run: Wrapper, queue: Any, play: Any) -> Any:
        batch = [host.name for host in queue.get_inventory().get_hosts(play.hosts)]
        try:
            status = run(queue, play)
        except AnsibleEndPlay:
            targets.end_play()
            raise
        targets.end_batch(batch)
        return status


def _report(report: Report) -> None:
    report.send()

    @around(TaskQueueManager, "send_callback")
    def observe(send: Wrapper, queue: Any, event: str, *args: Any, **kwargs: Any) -> None:
        report.observe(event, *args, **kwargs)
        send(queue, event, *args, **kwargs)

    @around(TaskQueueManager, "cleanup")
    def finish(cleanup: Wrapper, queue: Any) -> None:
        report.send()
        cleanup(queue)


def _use_work_folder(work: str) -> None:
    if not os.path.isdir(work):
        return

    @around(TaskExecutor, "_get_connection")
    def connect(get_connection: Wrapper, *args: Any, **kwargs: Any) -> Any:
        connection = get_connection(*args, **kwargs)
        if connection.transport == "local":
            # Ansible sets `cwd` to the playbook's folder just before each command.
            @around(connection, "exec_command")
            def execute(exec_command: Wrapper, *args: Any, **kwargs: Any) -> Any:
                connection.cwd = work
                return exec_command(*args, **kwargs)

        return connection

    @around(Base, "get_search_path")
    def search_path(get_search_path: Wrapper, item: Any) -> list[str]:
        playbook_folder = [item._loader.get_basedir()] if item._loader else []
        return list(dict.fromkeys([*get_search_path(item), *playbook_folder, work]))

    @around(StrategyBase, "_load_included_file")
    def include(load: Wrapper, strategy: Any, included: Any, *args: Any, **kwargs: Any) -> Any:
        staged = os.path.join(work, os.path.basename(included._filename))
        if not os.path.exists(included._filename) and os.path.isfile(staged):
            included._filename = staged
        return load(strategy, included, *args, **kwargs)


def _silence_discovery() -> None:
    """The warning about a discovered interpreter would open every operation's log."""

    @around(action, "discover_interpreter")
    def discover(original: Wrapper, *, discovery_mode: str, **kwargs: Any) -> Any:
        silent = "auto_silent" if discovery_mode == "auto" else discovery_mode
        return original(discovery_mode=silent, **kwargs)
