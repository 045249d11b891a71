"""Serve Azure's login and Resource Manager: azure_service.py ADDRESS PEM.

The credentials that it accepts are those of the AZURE_ variables. On port 80 it asks for none:
there /_lab/servers feeds the hypervisor, /_lab/resources feeds `lab leftovers`, and /_lab/stored/ID
gives a resource with what the API keeps back.
"""

import copy
import os
import sys
import uuid
from collections.abc import Iterable
from typing import Any

from azure_compute import SIZES, WITHHELD_SIZE, as_host, attach_and_detach, image_versions
from azure_network import MACHINE, NETWORK, SUBNET
from azure_store import GROUP, HOST, REGIONS, STORE, Json, Type, refusal, require
from json_api import Reply, Request, Router, serve

SUBSCRIPTIONS = (os.environ["AZURE_SUBSCRIPTION_ID"], "22222222-2222-4222-8222-222222222222")
TOKEN = uuid.uuid4().hex
# Small, so that every client has to follow `nextLink`.
PAGE = 4

ROUTER = Router()
route = ROUTER.route
SUBSCRIPTION = r"/subscriptions/[^/]+"
IN_GROUP = rf"{SUBSCRIPTION}/resourcegroups/[^/]+"
RESOURCE = rf"{IN_GROUP}(?:/providers/[^/]+(?:/[^/]+/[^/]+){{1,2}})?"
PLACE = rf"{SUBSCRIPTION}/providers/Microsoft.Compute/locations/([^/]+)"
PRODUCT = r"publishers/([^/]+)/artifacttypes/vmimage/offers/([^/]+)/skus/([^/]+)"


@route("GET", r"/([^/]+)/v2.0/.well-known/openid-configuration")
def discovery(request: Request, tenant: str) -> Json:
    base = f"https://{request.host}/{tenant}"
    return {
        "issuer": f"{base}/v2.0",
        "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
        "token_endpoint": f"{base}/oauth2/v2.0/token",
    }


@route("POST", r"/([^/]+)/oauth2/v2.0/token")
def token(request: Request, tenant: str) -> Any:
    given = [tenant, *map(request.form().get, ("client_id", "client_secret"))]
    if given != [os.environ[f"AZURE_{name}"] for name in ("TENANT", "CLIENT_ID", "SECRET")]:
        cause = "AADSTS7000215: Invalid client secret provided."
        return Reply(401, {"error": "invalid_client", "error_description": cause})
    return {"token_type": "Bearer", "expires_in": 3599, "access_token": TOKEN}


def paged(request: Request, items: Iterable[Json]) -> Json:
    """The token is the last id given, so that a deletion between two pages hides nothing."""
    after = request.query.get("$skiptoken", "")
    rest = sorted((one for one in items if one["id"] > after), key=lambda one: one["id"])
    page: Json = {"value": rest[:PAGE]}
    if len(rest) > PAGE:
        query = f"api-version={request.query['api-version']}&$skiptoken={rest[PAGE - 1]['id']}"
        page["nextLink"] = f"{HOST}{request.path}?{query}"
    return page


def accepted(status: int, body: Json | None, operation: str) -> Reply:
    url = f"{HOST}/operations/{operation}?api-version=2024-01-01"
    return Reply(status, body, {"Azure-AsyncOperation": url, "retry-after-ms": "150"})


@route("GET", r"/operations/([^/]+)")
def operation_status(request: Request, name: str) -> Reply:
    status = "InProgress" if name in STORE.operations else "Succeeded"
    return Reply(200, {"name": name, "status": status}, {"retry-after-ms": "150"})


@route("GET", rf"{SUBSCRIPTION}/locations")
def locations(request: Request) -> Json:
    return {"value": [{"name": name} for name in REGIONS]}


@route("GET", rf"(?i){SUBSCRIPTION}/providers/Microsoft.Compute/skus")
def skus(request: Request) -> Json:
    def sku(name: str) -> Json:
        names = ("vCPUs", "MemoryGB", "CpuArchitectureType")
        has = [{"name": n, "value": str(v)} for n, v in zip(names, SIZES[name], strict=True)]
        limit = {"type": "Location", "reasonCode": "NotAvailableForSubscription"}
        limits = [limit] if name == WITHHELD_SIZE else []
        usual = {"resourceType": "virtualMachines", "name": name}
        return {**usual, "capabilities": has, "restrictions": limits}

    return {"value": [{"resourceType": "disks", "name": "StandardSSD_LRS"}, *map(sku, SIZES)]}


@route("GET", rf"(?i){PLACE}/vmSizes")
def sizes(request: Request, region: str) -> Json:
    return {"value": [{"name": name} for name in SIZES]}


@route("GET", rf"(?i){PLACE}/{PRODUCT}/versions")
def images(request: Request, region: str, *product: str) -> list[Json]:
    return [{"name": name, "location": region} for name in image_versions(*product)[1]]


@route("GET", rf"(?i){PLACE}/{PRODUCT}/versions/([^/]+)")
def image(request: Request, region: str, *urn: str) -> Json:
    architecture, versions = image_versions(*urn[:3])
    require(urn[3] in versions, "NotFound", "There is no such version.", 404)
    has = {"architecture": architecture, "osDiskImage": {"operatingSystem": "Linux"}}
    return {"name": urn[3], "location": region, "properties": has}


@route("GET", rf"(?i)({SUBSCRIPTION})/resourcegroups")
def groups(request: Request, scope: str) -> Json:
    return paged(request, (one for one in STORE.under(scope) if one["type"] == GROUP))


@route("GET", rf"(?i)({IN_GROUP})/resources")
def contents(request: Request, scope: str) -> Json:
    STORE.get(scope)
    found = (one for one in STORE.under(scope) if one["type"] != SUBNET)
    return paged(request, ({**one, "properties": None} for one in found))


@route("GET", rf"(?i)({SUBSCRIPTION}|{IN_GROUP})/providers/([^/]+/[^/]+)")
def listing(request: Request, scope: str, type_name: str) -> Json:
    name = type_named(type_name).name
    return paged(request, (STORE.shown(one) for one in STORE.under(scope) if one["type"] == name))


@route("GET PATCH", rf"(?i)/*({RESOURCE})/providers/Microsoft.Resources/tags/default")
def tags(request: Request, resource_id: str) -> Json:
    resource = STORE.get(resource_id)
    held = resource["tags"] = dict(resource.get("tags") or {})
    if request.method == "PATCH":
        operation, given = request.json()["operation"], request.json()["properties"]["tags"]
        require(operation in ("Merge", "Delete"), "NotImitated", f"No {operation}.", 501)
        held.update(given)
        for name in given if operation == "Delete" else ():
            del held[name]
    return {"id": request.path, "name": "default", "properties": {"tags": held}}


@route("POST", rf"(?i)({RESOURCE})/attachDetachDataDisks")
def disks(request: Request, resource_id: str) -> Reply:
    machine = STORE.get(resource_id)
    attach_and_detach(machine, request.json())
    return Reply(200, machine["properties"]["storageProfile"])


def type_named(name: str) -> Type:
    require(name.lower() in STORE.types, "NotImitated", f"The lab has no {name}.", 501)
    return STORE.types[name.lower()]


def type_at(resource_id: str) -> Type:
    parts = resource_id.split("/")
    return type_named("/".join([parts[6], *parts[7::2]]) if len(parts) > 5 else GROUP)


@route("GET HEAD", rf"(?i)({RESOURCE})")
def read(request: Request, resource_id: str) -> Any:
    type_at(resource_id)
    resource = STORE.get(resource_id)
    return Reply(204) if request.method == "HEAD" else STORE.shown(resource)


@route("PUT PATCH", rf"(?i)({RESOURCE})")
def write(request: Request, resource_id: str) -> Reply:
    kind, body, old = type_at(resource_id), request.json(), STORE.find(resource_id)
    expected = request.headers.get("If-Match")
    require(
        not expected or (old and old["etag"] == expected), "PreconditionFailed", "Changed.", 412
    )
    if request.method == "PATCH":
        before = copy.deepcopy(STORE.get(resource_id))
        body = {**before, **body, "properties": before["properties"] | body.get("properties", {})}
    resource = STORE.put(resource_id.replace("/resourcegroups/", "/resourceGroups/"), kind, body)
    if kind.name == GROUP:
        return Reply(200 if old else 201, resource)
    operation = STORE.begin(resource, kind.ongoing)
    # Azure answers the create of a disk with 202, and its description allows no 201.
    status = 200 if old else 202 if kind.name.endswith("/disks") else 201
    return accepted(status, STORE.shown(resource), operation)


@route("DELETE", rf"(?i)({RESOURCE})")
def delete(request: Request, resource_id: str) -> Reply:
    kind, resource = type_at(resource_id), STORE.find(resource_id)
    if not resource:
        return Reply(204)
    kind.check_unused(resource)

    def remove() -> None:
        if STORE.find(resource_id) is resource:
            STORE.remove(resource)

    return accepted(202, None, STORE.begin(resource, "Deleting", remove))


@route("GET", "/_lab/servers")
def servers(request: Request) -> Json:
    return {one["properties"]["vmId"]: as_host(one) for one in STORE.all(MACHINE)}


@route("GET", "/_lab/resources")
def resources(request: Request) -> str:
    def line(one: Json) -> str:
        return f"{one['type'].rpartition('/')[2]} {one['name']} {one['id'].lower()}\n"

    return "".join(map(line, STORE.resources.values()))


@route("GET", "/_lab/stored(/.*)")
def stored(request: Request, resource_id: str) -> Json:
    return STORE.get(resource_id)


def application(request: Request) -> Any:
    STORE.catch_up()
    if request.host.startswith("management."):
        is_known = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        require(is_known, "InvalidAuthenticationToken", "The token is not valid.", 401)
        require("api-version" in request.query, "MissingApiVersionParameter", "Give one.")
    parts = request.path.lower().lstrip("/").split("/")
    if parts[0] == "subscriptions" and parts[1] not in SUBSCRIPTIONS:
        raise refusal(404, "SubscriptionNotFound", f"There is no subscription {parts[1]}.")
    return ROUTER(request)


def seed() -> None:
    """A network that someone else looks after, with capitals in its names."""
    group = f"/subscriptions/{SUBSCRIPTIONS[0]}/resourceGroups/Shared"
    network = f"{group}/providers/{NETWORK}/Office"
    for resource_id, has in (
        (group, {}),
        (network, {"addressSpace": {"addressPrefixes": ["10.96.0.0/16"]}}),
        (f"{network}/subnets/Servers", {"addressPrefix": "10.96.1.0/24"}),
    ):
        STORE.put(resource_id, type_at(resource_id), {"location": REGIONS[0], "properties": has})


if __name__ == "__main__":
    seed()
    serve(application, *sys.argv[1:])
