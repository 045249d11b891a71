"""Answers calls to Compute Engine: the methods of all collections, and the way to the rest."""

import re
from functools import partial

import gcp_instances
import gcp_network
from gcp_discovery import Call, Json, error, invalid, merge_patch, page
from gcp_store import (
    OBJECTS,
    add,
    advance,
    check_vacant,
    every,
    find,
    idle,
    in_use,
    operate,
    path_of,
    remove,
    within,
)

MADE = ["networks", "subnetworks", "firewalls", "addresses", "disks", "instances"]
OPERATIONS = ["globalOperations", "regionOperations", "zoneOperations"]
COLLECTIONS = [*MADE, *OPERATIONS, "regions", "zones", "images", "machineTypes"]
SPECIFIC = vars(gcp_network) | vars(gcp_instances)


def users(collection: str, item: Json) -> list[str]:
    return SPECIFIC.get(f"{collection}_users", lambda _: [])(item)


def shown(collection: str, item: Json) -> Json:
    if collection not in ("addresses", "disks"):
        return item
    found = users(collection, item)
    status = {"status": "IN_USE" if found else "RESERVED"} if collection == "addresses" else {}
    return item | status | ({"users": found} if found else {})


def passes(item: Json, expression: str) -> bool:
    if not expression:
        return True
    if not (parsed := re.fullmatch(r"([\w.]+) (eq|=|!=) (\S+)", expression)):
        raise invalid("filter", expression, "The lab reads one comparison with eq, = or !=.")
    field, operator, wanted = parsed.groups()
    value = item
    for name in field.split("."):
        value = value.get(name, {})
    if operator == "eq":
        return bool(re.fullmatch(wanted, str(value)))
    return (value == wanted) == (operator == "=")


def listing(items: list[Json], call: Call) -> tuple[list[Json], Json]:
    chosen = [it for it in items if passes(it, call.parameters.get("filter", ""))]
    chosen, more = page(sorted(chosen, key=lambda it: it["selfLink"]), call)
    return [shown(call.collection, it) for it in chosen], more


def aggregated(call: Call) -> Json:
    prefix = f"projects/{call.parameters['project']}/"
    own = [it for it in every(call.collection) if path_of(it["selfLink"]).startswith(prefix)]
    items, more = listing(own, call)
    scopes: Json = {"regions/asia-east1": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
    for item in items:
        scope = "/".join(item["selfLink"].split("/")[-4:-2])
        scopes.setdefault(scope, {call.collection: []})[call.collection].append(item)
    return {"items": scopes} | more


def insert(folder: str, call: Call) -> Json:
    check_vacant(folder, call.body)
    project, scope = call.parameters["project"], folder.rpartition("/")[0]
    item = add(folder, SPECIFIC[f"{call.collection}_insert"](project, scope, call.body))
    finish = {"instances": partial(gcp_instances.boot, item), "networks": lambda: None}
    return operate(item, "insert", finish.get(call.collection))


def delete(item: Json, call: Call) -> Json:
    in_use(item, users(call.collection, item))
    if call.collection == "instances":
        item["status"] = "STOPPING"
        return operate(item, "delete", partial(gcp_instances.dismantle, item))
    remove(item)
    return operate(item, "delete")


def newest_of_family(call: Call) -> Json:
    images = within(f"projects/{call.parameters['project']}/global/images")
    family = call.parameters["family"]
    members = [it for it in images if it.get("family") == family and "deprecated" not in it]
    if not members:
        raise error(404, "notFound", f"The resource 'family/{family}' was not found")
    return max(members, key=lambda it: it["creationTimestamp"])


def answer(call: Call, path: str) -> Json:
    if (place := re.match(r"projects/[^/]+/(zone|region)s/([^/]+)", path)) and (
        place[0] not in OBJECTS
    ):
        raise invalid(place[1], place[2], f"Unknown {place[1]}.")
    match call.verb:
        case "list":
            items, more = listing(within(path), call)
            return ({"items": items} if items else {}) | more
        case "aggregatedList":
            return aggregated(call)
        case "get":
            return shown(call.collection, find(path))
        case "wait":
            advance(until=(operation := find(path.removesuffix("/wait"))))
            return operation
        case "getFromFamily":
            return newest_of_family(call)
        case "insert" if call.collection in MADE:
            return insert(path, call)
        case "delete" if call.collection in MADE:
            return delete(idle(find(path)), call)
        case "patch" if call.collection == "firewalls":
            merge_patch(item := idle(find(path)), call.body)
            return operate(item, "patch")
    if not (method := SPECIFIC.get(f"{call.collection}_{call.verb}")):
        raise error(501, "notImplemented", f"the lab does not imitate {call.verb} on {path}")
    method(item := idle(find(path.rpartition("/")[0])), call)
    return operate(item, call.verb, lambda: None)
