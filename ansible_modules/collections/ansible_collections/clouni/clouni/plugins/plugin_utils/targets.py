# SPDX-License-Identifier: GPL-3.0-or-later
"""Which hosts each play is aimed at, and which of them went all the way through."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import split_host_pattern
from ansible.playbook.block import Block

OPERATION_GROUP = "opera"
# What a dynamic include holds is unknown until it runs.
_MAY_ADD_HOSTS = {"add_host", "group_by", "include_tasks", "include_role"}


@dataclass
class _Progress:
    aimed: set[str]
    through: set[str] = field(default_factory=set)


class Targets:
    def __init__(self, plays: list[Any], inventory: Any) -> None:
        self._plays = plays
        self._inventory = inventory
        self._reached: list[_Progress] = []

    def check_ahead(self) -> None:
        """Refuses, before any task runs, what is already certain to be wrong."""
        may_match = False
        for play in self._plays:
            if _is_templated(play):
                may_match = True
            else:
                may_match |= bool(self._aim(play))
            if any(map(_may_add_hosts, _tasks_of(play))):
                return
        if not may_match:
            raise self._nothing_matches()

    def reach(self, play: Any) -> None:
        self._reached.append(_Progress(self._aim(play)))
        is_last = len(self._reached) == len(self._plays)
        if is_last and not any(progress.aimed for progress in self._reached):
            raise self._nothing_matches()

    def end_batch(self, hosts: Iterable[str]) -> None:
        self._reached[-1].through.update(hosts)

    def end_play(self) -> None:
        """`meta: end_play` is the author's word that the later batches have nothing to do."""
        self.end_batch(self._reached[-1].aimed)

    def hosts(self) -> list[str]:
        """The operation's hosts, and any other that a play was aimed at."""
        group = self._inventory.groups.get(OPERATION_GROUP)
        names = {host.name for host in group.get_hosts()} if group else set()
        return sorted(names.union(*(progress.aimed for progress in self._reached)))

    def is_finished(self, host: str, stopped: set[str]) -> bool:
        """A play for other hosts is part of this host's operation, so it must succeed too."""
        if host in stopped or len(self._reached) < len(self._plays):
            return False
        return all(
            host in progress.through if host in progress.aimed else not progress.aimed & stopped
            for progress in self._reached
        )

    def _aim(self, play: Any) -> set[str]:
        terms = split_host_pattern(play.hosts)
        if terms == ["all"] and OPERATION_GROUP in self._inventory.groups:
            play.hosts = terms = [OPERATION_GROUP]
        for term in terms:
            if not term.startswith("!") and not self._is_known(term.lstrip("&")):
                raise self._unknown(play, term.lstrip("&"))
        return {host.name for host in self._inventory.get_hosts(play.hosts)}

    def _is_known(self, term: str) -> bool:
        name, _subscript = self._inventory._split_subscript(term)
        return name in constants.LOCALHOST or any(
            self._inventory._match_list(names, name)
            for names in (self._inventory.groups, self._inventory.hosts)
        )

    def _unknown(self, play: Any, term: str) -> AnsibleError:
        groups = sorted(set(self._inventory.groups) - {"ungrouped"})
        nearest = difflib.get_close_matches(term, groups, n=1, cutoff=0)[0]
        return AnsibleError(
            f"the play at {play.get_path()} is aimed at `{term}`, which is no host or group "
            f"of the cluster; the nearest group is `{nearest}`"
        )

    def _nothing_matches(self) -> AnsibleError:
        plays = ", ".join(
            f"`{','.join(split_host_pattern(play.hosts))}` at {play.get_path()}"
            for play in self._plays
        )
        return AnsibleError(f"no play matches a host: {plays}")


def _is_templated(play: Any) -> bool:
    return any(opening in str(play.hosts) for opening in ("{{", "{%"))


def _may_add_hosts(task: Any) -> bool:
    name = task.action.rpartition(".")[2]
    if name == "meta":
        return "refresh_inventory" in task.args.values()
    return name in _MAY_ADD_HOSTS or "{{" in task.action


def _tasks_of(play: Any) -> Iterator[Any]:
    yield from _flatten([*play.pre_tasks, *play.tasks, *play.post_tasks, *play.handlers])
    for role in play.roles:
        for each in (role, *role.get_all_dependencies()):
            yield from _flatten([*each._task_blocks, *each._handler_blocks])


def _flatten(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Block):
            yield from _flatten([*item.block, *item.rescue, *item.always])
        else:
            yield item
