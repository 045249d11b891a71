"""The types of Microsoft.Compute, and the sizes and images that the lab's regions offer."""

import re
import uuid

from azure_network import INTERFACE, MACHINE, machine_with
from azure_store import STORE, Json, Type, extended, keep_guid, require, shouted

DISK = "Microsoft.Compute/disks"

# Each with its CPUs, its memory in GiB and its architecture.
SIZES = {
    "Standard_B1ls": (1, 0.5, "x64"),
    "Standard_B1s": (1, 1, "x64"),
    "Standard_B1ms": (1, 2, "x64"),
    "Standard_B2s": (2, 4, "x64"),
    "Standard_B2pls_v2": (2, 4, "Arm64"),
    "Standard_B2ms": (2, 8, "x64"),
    "Standard_D2s_v5": (2, 8, "x64"),
    "Standard_F2s_v2": (2, 4, "x64"),
}
# It is listed, as restricted.
WITHHELD_SIZE = "Standard_B2ms"
IMAGES = {
    "canonical:ubuntu-24_04-lts:server": ("x64", "24.04.202605090", "24.04.202611120"),
    "canonical:ubuntu-24_04-lts:server-arm64": ("Arm64", "24.04.202611120"),
    "canonical:0001-com-ubuntu-server-jammy:22_04-lts-gen2": ("x64", "22.04.202611060"),
    "debian:debian-12:12-gen2": ("x64", "0.20261006.999", "0.20261006.2257"),
    "suse:sles-15-sp6:gen2": ("x64", "2026.09.13"),
}
IMAGE_GIB = 30
RESERVED_LOGINS = ("admin", "administrator", "root", "user", "test", "guest")


def image_versions(*product: str) -> tuple[str, list[str]]:
    """With its architecture."""
    key = ":".join(product).lower()
    require(key in IMAGES, "NotFound", f"There is no image {key}.", 404)
    architecture, *versions = IMAGES[key]
    return architecture, versions


def machine_holding(disk: Json) -> Json | None:
    for machine in STORE.all(MACHINE):
        storage = machine["properties"]["storageProfile"]
        used = (storage["osDisk"], *storage["dataDisks"])
        if any(one["managedDisk"]["id"] == disk["id"] for one in used):
            return machine
    return None


@STORE.register
class Disk(Type):
    name = DISK

    def accept(self, body: Json, old: Json | None) -> None:
        keep_guid(body, old, "uniqueId")
        size = body["properties"].get("diskSizeGB") or 0
        least = old["properties"]["diskSizeGB"] if old else 1
        require(size >= least, "BadRequest", f"The size must be at least {least}.")
        body.setdefault("sku", {"name": "Standard_LRS"})

    def shown(self, resource: Json) -> Json:
        machine = machine_holding(resource)
        shown = extended(resource, diskState="Attached" if machine else "Unattached")
        return {**shown, "id": shouted(resource["id"]), "managedBy": machine and machine["id"]}

    def check_unused(self, resource: Json) -> None:
        require(not machine_holding(resource), "OperationNotAllowed", "It is attached.", 409)


@STORE.register
class Machine(Type):
    name, seconds, ongoing = MACHINE, 0.6, "Creating"

    def accept(self, body: Json, old: Json | None) -> None:
        require(not old, "NotImitated", "The lab does not update machines.", 501)
        has = body["properties"]
        has["vmId"] = str(uuid.uuid4())
        self.check_system(has)
        for reference in has["networkProfile"]["networkInterfaces"]:
            options = reference.get("properties")
            nic = STORE.referred(reference, INTERFACE, body)
            require(not machine_with(nic), "NicInUse", f"{nic['id']} is in use.")
            reference["properties"] = options
        disk = has["storageProfile"]["osDisk"]
        disk_id = f"{body['id'].rsplit('/', 2)[0]}/disks/{disk['name']}"
        require(not STORE.find(disk_id), "Conflict", f"{disk_id} exists already.", 409)
        size = disk.setdefault("diskSizeGB", IMAGE_GIB)
        require(size >= IMAGE_GIB, "OperationNotAllowed", "The disk is less than the image.", 409)
        disk["managedDisk"]["id"] = disk_id
        has["storageProfile"]["dataDisks"] = []

    def check_system(self, has: Json) -> None:
        size, image = has["hardwareProfile"]["vmSize"], has["storageProfile"]["imageReference"]
        is_offered = size in SIZES and size != WITHHELD_SIZE
        require(is_offered, "SkuNotAvailable", f"The size {size} is not available.", 409)
        architecture, versions = image_versions(image["publisher"], image["offer"], image["sku"])
        is_known = image["version"] in ("latest", *versions)
        require(is_known, "PlatformImageNotFound", "There is no such version.", 404)
        require(architecture == SIZES[size][2], "BadRequest", f"{size} cannot boot this image.")
        system = has["osProfile"]
        login = system["adminUsername"]
        require(login not in RESERVED_LOGINS, "InvalidParameter", f"The login {login} is reserved.")
        is_valid = re.fullmatch(r"[a-zA-Z0-9-]{1,64}", system["computerName"])
        require(is_valid, "InvalidParameter", "The host name has a character that is not allowed.")
        for key in system["linuxConfiguration"]["ssh"]["publicKeys"]:
            is_home = key["path"] == f"/home/{login}/.ssh/authorized_keys"
            require(is_home, "InvalidParameter", "A key can only go to the login's own file.")

    def stored(self, resource: Json) -> None:
        disk = resource["properties"]["storageProfile"]["osDisk"]
        properties = {
            "diskSizeGB": disk["diskSizeGB"],
            "creationData": {"createOption": "FromImage"},
        }
        body = {name: resource.get(name) for name in ("location", "tags", "zones")}
        STORE.put(disk["managedDisk"]["id"], Disk(), {**body, "properties": properties})

    def shown(self, resource: Json) -> Json:
        system = {**resource["properties"]["osProfile"], "customData": None}
        statuses = [{"code": "ProvisioningState/succeeded"}, {"code": "PowerState/running"}]
        shown = extended(resource, osProfile=system, instanceView={"statuses": statuses})
        return {**shown, "id": shouted(resource["id"])}

    def removed(self, resource: Json) -> None:
        disk = resource["properties"]["storageProfile"]["osDisk"]
        if disk.get("deleteOption") == "Delete":
            STORE.resources.pop(disk["managedDisk"]["id"].lower(), None)


def attach_and_detach(machine: Json, body: Json) -> None:
    attached = machine["properties"]["storageProfile"]["dataDisks"]
    for one in body.get("dataDisksToDetach") or []:
        disk = STORE.get(one["diskId"])
        require(machine_holding(disk) is machine, "BadRequest", "It is not attached.")
        attached[:] = [other for other in attached if other["managedDisk"]["id"] != disk["id"]]
    for one in body.get("dataDisksToAttach") or []:
        disk = STORE.referred({"id": one["diskId"]}, DISK, machine)
        require(not machine_holding(disk), "OperationNotAllowed", "It is attached already.", 409)
        is_beside = (disk.get("zones") or []) == (machine.get("zones") or [])
        require(is_beside, "BadRequest", "The disk is not in the machine's zone.")
        free = [lun for lun in range(64) if all(other["lun"] != lun for other in attached)]
        lun = one.get("lun", free[0])
        require(lun in free, "InvalidParameter", f"A disk at LUN {lun} exists already.")
        entry = {"lun": lun, "name": disk["name"], "createOption": "Attach"}
        attached.append({**entry, "managedDisk": {"id": disk["id"]}})


def as_host(machine: Json) -> Json:
    """In the form that hypervisor.py reads."""
    has = machine["properties"]
    nics = [STORE.find(one["id"]) for one in has["networkProfile"]["networkInterfaces"]]
    all = [
        one["properties"] for nic in nics if nic for one in nic["properties"]["ipConfigurations"]
    ]
    public = [STORE.find(one["publicIPAddress"]["id"]) for one in all if one.get("publicIPAddress")]
    return {
        "hostname": has["osProfile"]["computerName"],
        "user": has["osProfile"]["adminUsername"],
        "key": has["osProfile"]["linuxConfiguration"]["ssh"]["publicKeys"][0]["keyData"],
        "image": has["storageProfile"]["imageReference"]["offer"],
        "powered": True,
        "fixed": [one["privateIPAddress"] for one in all],
        "floating": [one["properties"]["ipAddress"] for one in public if one],
    }
