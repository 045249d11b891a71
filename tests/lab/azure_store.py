"""What Resource Manager does alike for every type: ids, groups, and operations that take time."""

import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from json_api import Reply

Json = dict[str, Any]

HOST = "https://management.azure.com"
REGIONS = ("eastus", "westeurope")
GROUP = "Microsoft.Resources/resourceGroups"


def refusal(status: int, code: str, message: str) -> Reply:
    return Reply(status, {"error": {"code": code, "message": message}})


def require(holds: object, code: str, message: str, status: int = 400) -> None:
    if not holds:
        raise refusal(status, code, message)


class Type:
    """One type of resource. `body` is a request's, which `accept` checks and completes."""

    name = ""
    seconds = 0.05
    ongoing = "Updating"

    def accept(self, body: Json, old: Json | None) -> None:
        pass

    def stored(self, resource: Json) -> None:
        """Makes what the resource brings with it."""

    def shown(self, resource: Json) -> Json:
        """With the fields that follow from other resources."""
        return resource

    def check_unused(self, resource: Json) -> None:
        pass

    def removed(self, resource: Json) -> None:
        pass


@dataclass
class Store:
    """Resources are kept under their ids in lower case."""

    types: dict[str, Type] = field(default_factory=dict)
    resources: dict[str, Json] = field(default_factory=dict)
    operations: dict[str, tuple[float, Callable[[], None]]] = field(default_factory=dict)

    def register(self, kind: type[Type]) -> type[Type]:
        self.types[kind.name.lower()] = kind()
        return kind

    def type_of(self, resource: Json) -> Type:
        return self.types[resource["type"].lower()]

    def all(self, type_name: str) -> list[Json]:
        return [one for one in self.resources.values() if one["type"] == type_name]

    def under(self, scope: str) -> Iterator[Json]:
        return (one for key, one in self.resources.items() if key.startswith(scope.lower() + "/"))

    def find(self, resource_id: str) -> Json | None:
        return self.resources.get(resource_id.lower())

    def get(self, resource_id: str) -> Json:
        group = "/".join(resource_id.split("/")[:5])
        require(self.find(group), "ResourceGroupNotFound", f"There is no group {group}.", 404)
        require(self.find(resource_id), "ResourceNotFound", f"There is no {resource_id}.", 404)
        return self.resources[resource_id.lower()]

    def referred(self, reference: Json, type_name: str, user: Json) -> Json:
        """What a reference in a request names. Of the reference only the id is kept."""
        found = self.find(reference["id"]) or {}
        is_usable = found.get("type") == type_name and found["location"] == user["location"]
        require(is_usable, "InvalidResourceReference", f"{reference['id']} is not in the region.")
        is_ready = found["properties"]["provisioningState"] == "Succeeded"
        require(is_ready, "ReferencedResourceNotProvisioned", f"{found['id']} is not ready.")
        reference.clear()
        reference["id"] = found["id"]
        return found

    def shown(self, resource: Json) -> Json:
        return self.type_of(resource).shown(resource)

    def put(self, resource_id: str, kind: Type, body: Json) -> Json:
        parts, old = resource_id.split("/"), self.find(resource_id)
        parent = {5: None, 9: "/".join(parts[:5]), 11: "/".join(parts[:9])}[len(parts)]
        if parent and len(parts) == 11:
            body["location"] = self.get(parent)["location"]
        elif parent:
            self.get(parent)
        place = body.get("location")
        require(place in REGIONS, "LocationNotAvailableForResourceType", f"No region {place}.")
        if old:
            require(old["location"] == place, "InvalidResourceLocation", "It cannot move.", 409)
            self.check_idle(old)
        body.update(id=(old or {}).get("id", resource_id), type=kind.name)
        body.update(name=body["id"].rpartition("/")[2], etag=f'W/"{uuid.uuid4()}"')
        body.setdefault("properties", {})["provisioningState"] = "Succeeded"
        kind.accept(body, old)
        self.resources[resource_id.lower()] = body
        kind.stored(body)
        return body

    def check_idle(self, resource: Json) -> None:
        is_idle = resource["properties"]["provisioningState"] in ("Succeeded", "Failed")
        require(is_idle, "AnotherOperationInProgress", f"{resource['id']} is busy.", 409)

    def remove(self, resource: Json) -> None:
        """With all that is under it, as Azure does."""
        for one in [*self.under(resource["id"]), resource]:
            if self.resources.pop(one["id"].lower(), None):
                self.type_of(one).removed(one)

    def begin(self, resource: Json, state: str, end: Callable[[], None] | None = None) -> str:
        """Puts the resource in a passing state, and returns the operation's name."""
        properties = resource["properties"]

        def succeed() -> None:
            if properties["provisioningState"] == state:
                properties["provisioningState"] = "Succeeded"

        properties["provisioningState"], name = state, str(uuid.uuid4())
        self.operations[name] = (time.monotonic() + self.type_of(resource).seconds, end or succeed)
        return name

    def catch_up(self) -> None:
        for name, (due, end) in list(self.operations.items()):
            if due <= time.monotonic():
                del self.operations[name]
                end()


STORE = Store()


def keep_guid(body: Json, old: Json | None, name: str) -> None:
    body["properties"][name] = old["properties"][name] if old else str(uuid.uuid4())


def extended(resource: Json, **properties: Any) -> Json:
    more = {name: value for name, value in properties.items() if value is not None}
    return {**resource, "properties": {**resource["properties"], **more}}


def shouted(resource_id: str) -> str:
    """Compute's answers have a group's name in upper case."""
    parts = resource_id.split("/")
    return "/".join([*parts[:4], parts[4].upper(), *parts[5:]])


@STORE.register
class ResourceGroup(Type):
    name = GROUP
