"""Serve an imitation of Google Cloud: gcp_service.py ADDRESS FOLDER DESCRIPTIONS.

It writes a user's and a service account's credentials into FOLDER. /_lab/servers feeds the
hypervisor, and /_lab/resources feeds `lab leftovers`.
"""

import base64
import json
import sys
from pathlib import Path

import gcp_compute
import gcp_seed
import gcp_storage
from gcp_discovery import Description, Json, error
from gcp_store import advance, every, path_of
from json_api import Reply, Request, Router, serve

TOKEN = "clouni-lab-token"
USER = {
    "type": "authorized_user",
    "client_id": "clouni-lab",
    "client_secret": "clouni-lab-secret",
    "refresh_token": "clouni-lab-refresh",
}
ROBOT = {
    "type": "service_account",
    "project_id": gcp_seed.PROJECTS[0],
    "client_email": f"robot@{gcp_seed.PROJECTS[0]}.iam.gserviceaccount.com",
    "token_uri": "https://oauth2.googleapis.com/token",
}
APIS = {"compute": gcp_compute, "storage": gcp_storage}
DESCRIPTIONS: dict[str, Description] = {}
ROUTER = Router()


@ROUTER.route("POST", "/token")
def token(request: Request) -> Json:
    """An assertion's signature is not checked."""
    form = request.form()
    claims = base64.urlsafe_b64decode(form.get("assertion", ".e30").split(".")[1] + "==")
    is_robot = json.loads(claims).get("iss") == ROBOT["client_email"]
    if not is_robot and form.get("refresh_token") != USER["refresh_token"]:
        raise Reply(400, {"error": "invalid_grant", "error_description": "Bad Request"})
    return {"access_token": TOKEN, "expires_in": 3599, "token_type": "Bearer"}


@ROUTER.route("GET POST PUT PATCH DELETE", "/(compute|storage)/v1/(.*)")
def api(request: Request, name: str, path: str) -> Json | Reply:
    if request.headers.get("Authorization") != f"Bearer {TOKEN}":
        raise error(401, "authError", "Request had invalid authentication credentials.")
    call = DESCRIPTIONS[name].read(request, path)
    project = call.parameters.get("project", gcp_seed.PROJECTS[0])
    is_public = project in gcp_seed.IMAGES and (request.method, call.collection) == (
        "GET",
        "images",
    )
    if project not in gcp_seed.PROJECTS and not is_public:
        raise error(404, "notFound", f"The resource 'projects/{project}' was not found")
    advance()
    return APIS[name].answer(call, path)


def server(instance: Json) -> Json:
    """Google's guest agent makes the login that a line of `ssh-keys` names."""
    metadata = {it["key"]: it["value"] for it in instance["metadata"].get("items", [])}
    user, _, key = metadata.get("ssh-keys", "").partition(":")
    nics = instance["networkInterfaces"]
    return {
        "hostname": instance["name"],
        "user": user,
        "key": key,
        "image": "",
        "powered": instance["status"] == "RUNNING",
        "fixed": [nic["networkIP"] for nic in nics],
        "floating": [it["natIP"] for nic in nics for it in nic.get("accessConfigs", [])],
    }


@ROUTER.route("GET", "/_lab/servers")
def servers(request: Request) -> Json:
    advance()
    return {it["id"]: server(it) for it in every("instances") if it["status"] != "PROVISIONING"}


@ROUTER.route("GET", "/_lab/resources")
def resources(request: Request) -> str:
    """A boot disk that goes with its instance is not listed."""
    advance()
    attached = [disk for instance in every("instances") for disk in instance["disks"]]
    parts = {disk["source"] for disk in attached if disk["autoDelete"]}
    lines = [f"bucket {name} {gcp_storage.PROJECTS[name]}/{name}\n" for name in gcp_storage.BUCKETS]
    for collection in gcp_compute.MADE:
        for item in every(collection):
            if item["selfLink"] not in parts:
                is_address = collection == "addresses"
                kind = f"{item['addressType'].lower()}_address" if is_address else collection[:-1]
                folder = path_of(item["selfLink"]).rpartition("/")[0]
                lines.append(f"{kind} {item['name']} {folder}/{item['id']}\n")
    return "".join(lines)


def main(address: str, folder: str, archive: str) -> None:
    for name, module in APIS.items():
        DESCRIPTIONS[name] = Description(archive, name, module.COLLECTIONS)
    gcp_seed.seed()
    key = Path(folder, "robot.key").read_text()
    Path(folder, "user.json").write_text(json.dumps(USER))
    Path(folder, "robot.json").write_text(json.dumps(ROBOT | {"private_key": key}))
    serve(ROUTER, address, f"{folder}/tls.pem")


if __name__ == "__main__":
    main(*sys.argv[1:])
