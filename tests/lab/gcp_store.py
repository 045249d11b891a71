"""Compute Engine's objects and operations: what all its collections have in common."""

import itertools
import random
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from gcp_discovery import Json, error, invalid

ROOT = "https://www.googleapis.com/compute/v1/"
OPERATION_SECONDS = 0.7

# By path, such as `projects/P/zones/Z/instances/NAME`.
OBJECTS: dict[str, Json] = {}
# What is under way: when it ends, its operation, and its last step.
RUNNING: list[tuple[float, Json, Callable[[], object]]] = []
NUMBERS = itertools.count(1)


def path_of(link: str, project: str = "") -> str:
    """A reference may be a URL, or a path with or without its project."""
    path = link.rpartition("/compute/v1/")[2]
    return path if path.startswith("projects/") else f"projects/{project}/{path}"


def last(link: str) -> str:
    return link.rpartition("/")[2]


def within(folder: str) -> list[Json]:
    return [item for path, item in OBJECTS.items() if path.rpartition("/")[0] == folder]


def every(collection: str) -> list[Json]:
    return [item for path, item in OBJECTS.items() if path.split("/")[-2] == collection]


def find(path: str) -> Json:
    """The path ends in a name or an id."""
    folder, _, key = path.rpartition("/")
    found = OBJECTS.get(path) or next((it for it in within(folder) if it["id"] == key), None)
    if found is None:
        raise error(404, "notFound", f"The resource '{path}' was not found")
    return found


def idle(item: Json) -> Json:
    if any(operation["targetId"] == item["id"] for _, operation, _ in RUNNING):
        path = path_of(item["selfLink"])
        raise error(400, "resourceNotReady", f"The resource '{path}' is not ready")
    return item


def referred(link: str | None, project: str, field: str) -> Json:
    if (path := path_of(link or "", project)) not in OBJECTS:
        raise invalid(f"resource.{field}", link, "The referenced resource cannot be found.")
    return idle(OBJECTS[path])


def check_vacant(folder: str, body: Json) -> None:
    if "name" not in body:
        raise error(400, "required", "Required field 'resource.name' not specified")
    if (path := f"{folder}/{body['name']}") in OBJECTS:
        raise error(409, "alreadyExists", f"The resource '{path}' already exists")


def add(folder: str, body: Json) -> Json:
    check_vacant(folder, body)
    path, scope = f"{folder}/{body['name']}", folder.rpartition("/")[0]
    OBJECTS[path] = {
        "id": str(random.randrange(10**18, 9 * 10**18)),
        "creationTimestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
        **body,
        "selfLink": ROOT + path,
    }
    if place := re.search(r"/(zone|region)s/[^/]+$", scope):
        OBJECTS[path][place[1]] = ROOT + scope
    return OBJECTS[path]


def remove(item: Json) -> None:
    del OBJECTS[path_of(item["selfLink"])]


def in_use(item: Json, users: list[str]) -> None:
    if users:
        message = (
            f"The resource '{path_of(item['selfLink'])}' is already being used by '{users[0]}'"
        )
        raise error(400, "resourceInUseByAnotherResource", message)


def operate(item: Json, verb: str, finish: Callable[[], object] | None = None) -> Json:
    """The operation for a change. With `finish` it takes a while, and ends with that."""
    scope = path_of(item["selfLink"]).rsplit("/", 2)[0]
    fields = {"operationType": verb, "targetLink": item["selfLink"], "targetId": item["id"]}
    status = "RUNNING" if finish else "DONE"
    operation = add(
        f"{scope}/operations",
        {"kind": "compute#operation", "name": f"operation-{next(NUMBERS)}", "status": status},
    )
    operation.update(fields)
    if finish:
        RUNNING.append((time.monotonic() + OPERATION_SECONDS, operation, finish))
    return operation


def advance(until: Json | None = None) -> None:
    """Ends the operations that are due, and hurries those up to `until`."""
    while RUNNING and (RUNNING[0][0] <= time.monotonic() or (until and until["status"] != "DONE")):
        _, operation, finish = RUNNING.pop(0)
        operation["status"] = "DONE"
        if failure := finish():
            operation["error"] = {"errors": [failure]}


def new_fingerprint() -> str:
    return random.randbytes(6).hex()


def check_fingerprint(given: str | None, present: str) -> None:
    if given != present:
        raise error(412, "conditionNotMet", "Supplied fingerprint does not match current one.")
