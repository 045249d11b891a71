"""Compute Engine's instances and disks. Functions are named as in gcp_network.py.

`COLLECTION_VERB` is the method of that name, on an object that exists.
"""

import re

from gcp_discovery import Call, Json, error, invalid
from gcp_network import PUBLIC, free_address, holders, reserved, usable
from gcp_store import (
    OBJECTS,
    ROOT,
    add,
    check_fingerprint,
    every,
    find,
    in_use,
    last,
    new_fingerprint,
    path_of,
    referred,
    remove,
)

CPU_QUOTA = 24


def checked_labels(labels: Json | None) -> Json:
    for key, value in (labels or {}).items():
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,62}=[a-z0-9_-]{0,63}", f"{key}={value}"):
            raise invalid("resource.labels", f"{key}={value}", "It violates format constraints.")
    return {"labelFingerprint": new_fingerprint()} | ({"labels": labels} if labels else {})


def disks_insert(project: str, scope: str, body: Json) -> Json:
    disk_type = referred(body.get("type") or f"{scope}/diskTypes/pd-standard", project, "type")
    sized = {"sizeGb": str(body.get("sizeGb", 500)), "type": disk_type["selfLink"]}
    if "sourceSnapshot" in body:
        referred(body["sourceSnapshot"], project, "sourceSnapshot")
    return body | sized | checked_labels(body.get("labels")) | {"status": "READY"}


def disks_users(disk: Json) -> list[str]:
    return [
        instance["selfLink"]
        for instance in every("instances")
        if any(attached["source"] == disk["selfLink"] for attached in instance["disks"])
    ]


def disks_resize(disk: Json, call: Call) -> None:
    if int(call.body["sizeGb"]) <= int(disk["sizeGb"]):
        raise invalid("sizeGb", call.body["sizeGb"], "It must be larger than the existing size.")
    disk["sizeGb"] = str(call.body["sizeGb"])


def access_config(asked: Json, zone: str) -> Json:
    address = asked.get("natIP")
    region = zone.replace("/zones/", "/regions/").rpartition("-")[0]
    if address and not any(it["region"] == region for it in reserved(address, None)):
        raise invalid("natIP", address, "The external IP address was not found in the region.")
    if address and holders(address, None):
        raise invalid("natIP", address, "The specified external IP address is already in-use.")
    usual = {"name": "external-nat", "type": "ONE_TO_ONE_NAT"}
    return usual | asked | {"natIP": address or free_address(PUBLIC)}


def interface(project: str, scope: str, asked: Json, position: int) -> Json:
    region = scope.replace("/zones/", "/regions/").rpartition("-")[0]
    link = asked.get("subnetwork", f"{region}/subnetworks/default")
    subnetwork = referred(link, project, "networkInterfaces.subnetwork")
    if subnetwork["region"] != ROOT + region:
        raise invalid("resource.networkInterfaces.subnetwork", link, "It is in another region.")
    address = asked.get("networkIP") or free_address(subnetwork["ipCidrRange"])
    if address not in usable(subnetwork["ipCidrRange"]) or holders(address, subnetwork["selfLink"]):
        raise invalid("resource.networkInterfaces.networkIP", address, "It is not available.")
    nic = {
        "name": f"nic{position}",
        "network": subnetwork["network"],
        "subnetwork": subnetwork["selfLink"],
        "networkIP": address,
    }
    public = [access_config(it, ROOT + scope) for it in asked.get("accessConfigs", [])]
    return nic | ({"accessConfigs": public} if public else {})


def boot_disk(project: str, scope: str, body: Json, machine: Json) -> Json:
    [asked] = body["disks"]
    wanted = asked["initializeParams"]
    image = referred(wanted["sourceImage"], project, "disks.initializeParams.sourceImage")
    size = int(wanted.get("diskSizeGb", image["diskSizeGb"]))
    if size < int(image["diskSizeGb"]):
        raise invalid("resource.disks.diskSizeGb", size, "It cannot be smaller than the image.")
    if image["architecture"] != machine.get("architecture", "X86_64"):
        raise invalid("resource.disks", image["name"], "It does not suit the machine type.")
    fields = {
        "name": wanted.get("diskName", body["name"]),
        "sizeGb": size,
        "type": wanted.get("diskType"),
        "sourceImage": image["selfLink"],
    }
    # As the description of `diskName` says, a disk of that name is taken as it is.
    disk = OBJECTS.get(f"{scope}/disks/{fields['name']}")
    disk = disk or add(f"{scope}/disks", disks_insert(project, scope, fields))
    auto_delete = asked.get("autoDelete", False)
    attached = {"deviceName": "persistent-disk-0", "boot": True, "autoDelete": auto_delete}
    return attached | {"source": disk["selfLink"]}


def instances_insert(project: str, scope: str, body: Json) -> Json:
    machine = referred(body.get("machineType"), project, "machineType")
    if machine["zone"] != ROOT + scope:
        raise invalid("resource.machineType", body["machineType"], "It is in another zone.")
    nics = [interface(project, scope, it, at) for at, it in enumerate(body["networkInterfaces"])]
    return (
        body
        | checked_labels(body.get("labels"))
        | {
            "status": "PROVISIONING",
            "machineType": machine["selfLink"],
            "networkInterfaces": nics,
            "tags": body.get("tags", {}) | {"fingerprint": new_fingerprint()},
            "metadata": body.get("metadata", {}) | {"fingerprint": new_fingerprint()},
            "disks": [boot_disk(project, scope, body, machine)],
        }
    )


def boot(instance: Json) -> Json | None:
    """Ends an insert. As at Google, a quota fails the operation and not the request."""
    project = instance["zone"].partition("/zones/")[0]
    machines = [it["machineType"] for it in every("instances") if it["zone"].startswith(project)]
    if sum(find(path_of(link))["guestCpus"] for link in machines) > CPU_QUOTA:
        dismantle(instance)
        return {"code": "QUOTA_EXCEEDED", "message": f"Quota 'CPUS' exceeded. Limit: {CPU_QUOTA}."}
    instance["status"] = "RUNNING"
    return None


def dismantle(instance: Json) -> None:
    remove(instance)
    for attached in instance["disks"]:
        if attached["autoDelete"]:
            remove(find(path_of(attached["source"])))


def instances_setLabels(instance: Json, call: Call) -> None:
    check_fingerprint(call.body.get("labelFingerprint"), instance["labelFingerprint"])
    labels = checked_labels(call.body.get("labels"))
    instance.pop("labels", None)
    instance.update(labels)


def instances_setTags(instance: Json, call: Call) -> None:
    check_fingerprint(call.body.get("fingerprint"), instance["tags"]["fingerprint"])
    instance["tags"] = {"items": call.body.get("items", []), "fingerprint": new_fingerprint()}


def named_interface(instance: Json, call: Call) -> Json:
    name = call.parameters["networkInterface"]
    for nic in instance["networkInterfaces"]:
        if nic["name"] == name:
            return nic
    raise invalid("networkInterface", name, "The instance has no such interface.")


def instances_addAccessConfig(instance: Json, call: Call) -> None:
    nic = named_interface(instance, call)
    if "accessConfigs" in nic:
        raise error(400, "badRequest", "At most one access config currently supported.")
    nic["accessConfigs"] = [access_config(call.body, instance["zone"])]


def instances_deleteAccessConfig(instance: Json, call: Call) -> None:
    nic, name = named_interface(instance, call), call.parameters["accessConfig"]
    if [it["name"] for it in nic.get("accessConfigs", [])] != [name]:
        raise invalid("accessConfig", name, "The interface has no such access config.")
    del nic["accessConfigs"]


def instances_attachDisk(instance: Json, call: Call) -> None:
    disk = referred(call.body.get("source"), call.parameters["project"], "source")
    in_use(disk, disks_users(disk))
    device = call.body.get("deviceName", f"persistent-disk-{len(instance['disks'])}")
    if disk["zone"] != instance["zone"]:
        raise invalid("resource.source", disk["name"], f"It is not in {last(instance['zone'])}.")
    if "/" in device or any(it["deviceName"] == device for it in instance["disks"]):
        raise invalid("resource.deviceName", device, "It is taken, or is no name.")
    attached = {"boot": False, "autoDelete": call.body.get("autoDelete", False)}
    instance["disks"].append(attached | {"deviceName": device, "source": disk["selfLink"]})


def instances_detachDisk(instance: Json, call: Call) -> None:
    device = call.parameters["deviceName"]
    kept = [it for it in instance["disks"] if it["deviceName"] != device or it["boot"]]
    if kept == instance["disks"]:
        raise invalid("deviceName", device, "No attached disk has this device name.")
    instance["disks"] = kept
