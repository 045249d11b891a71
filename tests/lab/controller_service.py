"""The part of AWX's API, version 2, that has to do with inventories and jobs.

There are two installations: awx.lab.test, and aap.lab.test, whose API lies behind a gateway as
from AAP 2.5 on. Usage: controller_service.py ADDRESS PEM
"""

import base64
import secrets
import sys
from typing import Any
from urllib.parse import urlencode

import controller_jobs as jobs
from controller_store import MEMBERS, TYPES, Object, Store
from json_api import Reply, Request, Router, serve

PREFIXES = {"awx.lab.test": "/api/", "aap.lab.test": "/api/controller/"}
LOGIN = "Basic " + base64.b64encode(b"admin:lab-admin-password").decode()
ADMIN, GUEST = "Bearer lab-admin-token", "Bearer lab-guest-token"
# Far below AWX's 200, so that every client has to turn pages.
LARGEST_PAGE = 3
KINDS, WRITABLE = f"({'|'.join(TYPES)})", "(inventories|groups|hosts)"
RELATED = {
    "inventories": ["hosts", "groups", "inventory_sources"],
    "groups": ["hosts", "children"],
    "job_templates": ["launch"],
    "jobs": ["stdout"],
}

api = Router()


def seeded() -> Store:
    store = Store()
    for name in ("Default", "Finance", "Sales", "Research"):
        store.add("organizations", name=name)
    site = {"name": "Datacenter", "organization": 1, "variables": "---\nntp: 198.18.0.1"}
    inventory = store.write("inventories", site)["id"]
    group = store.write("groups", {"name": "routers", "inventory": inventory})
    for name in ("edge-1", "edge-2"):
        variables = "motd: !unsafe '{{ text }}'\nenable_password: lab-enable-password"
        host = store.write("hosts", {"name": name, "inventory": inventory, "variables": variables})
        store.link(group, "hosts", host)
    jobs.add_template(store, "Harden", prompts=True, inventory=None)
    jobs.add_template(store, "Back up", prompts=False, inventory=inventory)
    return store


STORES = {host: seeded() for host in PREFIXES}


def shown(request: Request, kind: str, one: Object) -> Object:
    url = f"{PREFIXES[request.host]}v2/{kind}/{one['id']}/"
    related = {name: f"{url}{name}/" for name in RELATED.get(kind, [])}
    owner = STORES[request.host].objects["organizations"].get(one.get("organization", 0))
    fields = {key: value for key, value in one.items() if not key.startswith("_")}
    summary = {"organization": owner} if owner else {}
    return fields | {"type": TYPES[kind], "url": url, "related": related, "summary_fields": summary}


def matches(store: Store, one: Object, key: str, value: str) -> bool:
    if key == "id__gt":
        return int(one["id"]) > int(value)
    if key.removesuffix("__id") in MEMBERS:
        return (one["id"], key.removesuffix("__id"), int(value)) in store.links
    if key not in one:
        raise Reply(400, {"detail": f"Invalid field name: {key}"})
    return str(one[key]) == value


def page(request: Request, kind: str, objects: list[Object]) -> Object:
    store, filters = STORES[request.host], dict(request.query)
    number, size = int(filters.pop("page", 1)), int(filters.pop("page_size", 25))
    size = min(size, LARGEST_PAGE)
    # Without an order, AWX sorts most kinds by name.
    order = filters.pop("order_by", "name")
    either = {key[4:]: filters.pop(key) for key in list(filters) if key.startswith("or__")}
    found = [
        one
        for one in sorted(objects, key=lambda one: one.get(order, 0))
        if request.headers["Authorization"] != GUEST
        and all(matches(store, one, *pair) for pair in filters.items())
        and (not either or any(matches(store, one, *pair) for pair in either.items()))
    ]
    query = urlencode(request.query | {"page": number + 1})
    following = f"{PREFIXES[request.host]}v2{request.path}?{query}"
    return {
        "count": len(found),
        "next": following if number * size < len(found) else None,
        "results": [shown(request, kind, one) for one in found[(number - 1) * size :][:size]],
    }


def fetch(request: Request, kind: str, number: str) -> Object:
    found = STORES[request.host].get(kind, number)
    if request.headers["Authorization"] == GUEST:
        raise Reply(403, {"detail": "You do not have permission to perform this action."})
    return found


@api.route("GET", "/ping/")
def ping(request: Request) -> Object:
    return {"version": "24.6.1", "install_uuid": STORES[request.host].uuid}


@api.route("POST", "/tokens/")
def make_token(request: Request) -> Reply:
    made = STORES[request.host].add("tokens", name="token", _secret=secrets.token_hex(15))
    return Reply(201, shown(request, "tokens", made) | {"token": made["_secret"]})


@api.route("GET", f"/{KINDS}/")
def list_all(request: Request, kind: str) -> Object:
    return page(request, kind, list(STORES[request.host].objects[kind].values()))


@api.route("GET", rf"/{KINDS}/(\d+)/")
def show(request: Request, kind: str, number: str) -> Object:
    found = fetch(request, kind, number)
    if kind == "jobs":
        jobs.advance(found)
    return shown(request, kind, found)


@api.route("POST", f"/{WRITABLE}/")
def create(request: Request, kind: str) -> Reply:
    return Reply(201, shown(request, kind, STORES[request.host].write(kind, request.json())))


@api.route("PATCH", rf"/{WRITABLE}/(\d+)/")
def update(request: Request, kind: str, number: str) -> Object:
    old = fetch(request, kind, number)
    return shown(request, kind, STORES[request.host].write(kind, request.json(), old))


@api.route("DELETE", r"/(inventories|groups|hosts|jobs|tokens)/(\d+)/")
def delete(request: Request, kind: str, number: str) -> Reply:
    store, found = STORES[request.host], fetch(request, kind, number)
    if kind == "inventories":
        store.schedule_deletion(found)
        return Reply(202)
    store.delete(kind, found)
    return Reply(204)


@api.route("GET", r"/inventories/(\d+)/(hosts|groups|inventory_sources)/")
def list_contents(request: Request, number: str, kind: str) -> Object:
    inventory = fetch(request, "inventories", number)["id"]
    return page(
        request, kind, STORES[request.host].within(inventory, kind) if kind in TYPES else []
    )


@api.route("GET POST", r"/groups/(\d+)/(hosts|children)/")
def members(request: Request, number: str, relation: str) -> Any:
    store, group = STORES[request.host], fetch(request, "groups", number)
    if request.method == "GET":
        return page(request, MEMBERS[relation], store.members(group["id"], relation))
    store.link(group, relation, request.json())
    return Reply(204)


@api.route("POST", r"/job_templates/(\d+)/launch/")
def launch(request: Request, number: str) -> Reply:
    job = jobs.launch(STORES[request.host], fetch(request, "job_templates", number), request.json())
    return Reply(201, shown(request, "jobs", job))


@api.route("GET", r"/jobs/(\d+)/stdout/")
def stdout(request: Request, number: str) -> Any:
    if request.query.get("format") != "txt":
        raise Reply(501, {"error": "the lab has a job's output as `txt` only"})
    return jobs.output(fetch(request, "jobs", number))


def resources() -> str:
    """Jobs are history, and so no leftovers."""
    return "".join(
        f"{TYPES[kind]} {one['name']} {host}/{one['id']}\n"
        for host, store in STORES.items()
        for kind, objects in store.objects.items()
        for one in objects.values()
        if kind != "jobs"
    )


def application(request: Request) -> Any:
    for store in STORES.values():
        store.catch_up()
    if request.path == "/_lab/resources":
        return resources()
    root = PREFIXES[request.host] + "v2/"
    if request.path == "/api/":
        is_direct = root == "/api/v2/"
        return {"current_version": root} if is_direct else {"apis": {"controller": root[:-3]}}
    if not request.path.startswith(root):
        raise Reply(404, {"detail": "The requested resource could not be found."})
    made = [f"Bearer {one['_secret']}" for one in STORES[request.host].objects["tokens"].values()]
    if request.headers["Authorization"] not in (LOGIN, ADMIN, GUEST, *made):
        raise Reply(401, {"detail": "Authentication credentials were not provided."})
    request.path = request.path[len(root) - 1 :]
    return api(request)


if __name__ == "__main__":
    serve(application, *sys.argv[1:])
