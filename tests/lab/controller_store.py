"""What an imitated Automation Controller holds, and the rules that AWX keeps about it."""

import itertools
import time
import uuid
from collections import defaultdict
from typing import Any

from json_api import Reply

Object = dict[str, Any]

TYPES = {
    "organizations": "organization",
    "inventories": "inventory",
    "groups": "group",
    "hosts": "host",
    "job_templates": "job_template",
    "jobs": "job",
    "tokens": "o_auth2_access_token",
}
HOLDERS = {
    "inventories": ("organization", "organizations"),
    "groups": ("inventory", "inventories"),
    "hosts": ("inventory", "inventories"),
}
DEFAULTS: dict[str, Object] = {
    "inventories": {"kind": "", "host_filter": None, "pending_deletion": False},
    "groups": {},
    "hosts": {"enabled": True},
}
# A group's relations, and the kind of their members.
MEMBERS = {"hosts": "hosts", "children": "groups"}
DELETE_SECONDS = 0.5


def refusal(field: str, message: str) -> Reply:
    return Reply(400, {field: [message]})


class Store:
    def __init__(self) -> None:
        self.uuid = str(uuid.uuid4())
        self.objects: dict[str, dict[int, Object]] = {kind: {} for kind in TYPES}
        self.links: set[tuple[int, str, int]] = set()
        self.counters: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))
        self.doomed: dict[int, float] = {}

    def add(self, kind: str, /, **fields: Any) -> Object:
        made = {"id": next(self.counters[kind]), "description": "", **fields}
        self.objects[kind][made["id"]] = made
        return made

    def get(self, kind: str, number: Any) -> Object:
        if (found := self.objects[kind].get(int(number))) is None:
            raise Reply(404, {"detail": "Not found."})
        return found

    def within(self, inventory: int, kind: str) -> list[Object]:
        return [one for one in self.objects[kind].values() if one["inventory"] == inventory]

    def members(self, group: int, relation: str) -> list[Object]:
        candidates = self.objects[MEMBERS[relation]].values()
        return [one for one in candidates if (group, relation, one["id"]) in self.links]

    def write(self, kind: str, given: Object, old: Object | None = None) -> Object:
        holder, holders = HOLDERS[kind]
        fields = {"name": "", "description": "", "variables": "", holder: None, **DEFAULTS[kind]}
        new = fields | (old or {}) | {key: given[key] for key in fields if key in given}
        if old and holder == "inventory":
            new[holder] = old[holder]
        for key in ("name", "description", "variables"):
            if not isinstance(new[key], str):
                raise refusal(key, "Not a valid string.")
            new[key] = new[key].strip()
        if not new["name"]:
            raise refusal("name", "This field may not be blank.")
        if new[holder] not in self.objects[holders]:
            raise refusal(holder, f'Invalid pk "{new[holder]}" - object does not exist.')
        if kind == "groups" and new["name"] in ("all", "_meta"):
            raise refusal("name", "Invalid group name.")
        for rivals in [kind] if kind == "inventories" else ["hosts", "groups"]:
            for one in self.objects[rivals].values():
                if one is not old and (one["name"], one[holder]) == (new["name"], new[holder]):
                    noun = TYPES[rivals].title()
                    raise refusal("__all__", f"{noun} with this Name and {holder} already exists.")
        if old is None:
            return self.add(kind, **new)
        old.update(new)
        return old

    def link(self, group: Object, relation: str, given: Object) -> None:
        member = self.get(MEMBERS[relation], given["id"])
        link = (group["id"], relation, member["id"])
        if "disassociate" in given:
            self.links.discard(link)
        elif member["inventory"] != group["inventory"]:
            raise Reply(403, {"detail": "Cannot associate two items from different inventories."})
        elif relation == "children" and group["id"] in self.descendants(member["id"]):
            raise Reply(400, {"error": "Cyclical Group association."})
        else:
            self.links.add(link)

    def descendants(self, group: int) -> set[int]:
        children = self.members(group, "children")
        return {group}.union(*(self.descendants(child["id"]) for child in children))

    def delete(self, kind: str, one: Object) -> None:
        """As in AWX, a group takes with it each member that is in no other group."""
        del self.objects[kind][one["id"]]
        self.links -= {it for it in self.links if (MEMBERS[it[1]], it[2]) == (kind, one["id"])}
        own = {link for link in self.links if kind == "groups" and link[0] == one["id"]}
        self.links -= own
        for _, relation, number in own:
            member = self.objects[MEMBERS[relation]].get(number)
            if member and not any(link[1:] == (relation, number) for link in self.links):
                self.delete(MEMBERS[relation], member)

    def schedule_deletion(self, inventory: Object) -> None:
        if inventory["pending_deletion"]:
            raise Reply(400, {"error": "Inventory is already pending deletion."})
        inventory["pending_deletion"] = True
        self.doomed[inventory["id"]] = time.monotonic() + DELETE_SECONDS

    def catch_up(self) -> None:
        for number in [it for it, when in self.doomed.items() if when < time.monotonic()]:
            for kind in ("hosts", "groups"):
                while left := self.within(number, kind):
                    self.delete(kind, left[0])
            del self.objects["inventories"][number], self.doomed[number]
