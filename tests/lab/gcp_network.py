"""Compute Engine's networks, subnetworks, firewalls and addresses.

A function `COLLECTION_insert` returns the fields of the new object, and `COLLECTION_users` lists
what keeps one from being deleted.
"""

import ipaddress
import random

from gcp_discovery import Json, invalid
from gcp_store import ROOT, every, referred

PUBLIC = "198.18.64.0/20"


def interfaces() -> list[tuple[Json, Json]]:
    return [(one, nic) for one in every("instances") for nic in one["networkInterfaces"]]


def addresses_of(nic: Json) -> list[str]:
    return [nic["networkIP"], *(access["natIP"] for access in nic.get("accessConfigs", []))]


def holders(address: str, subnetwork: str | None) -> list[str]:
    """The instances that have an address, which is public unless it is in a subnetwork."""
    return [
        instance["selfLink"]
        for instance, nic in interfaces()
        if address in addresses_of(nic) and subnetwork in (None, nic["subnetwork"])
    ]


def reserved(address: str, subnetwork: str | None) -> list[Json]:
    key = (address, subnetwork)
    return [it for it in every("addresses") if (it["address"], it.get("subnetwork")) == key]


def usable(cidr: str) -> list[str]:
    """Google keeps the first two addresses of a range, and the last two."""
    return [str(address) for address in ipaddress.ip_network(cidr)][2:-2]


def free_address(cidr: str) -> str:
    """At random, as the lab's other clouds may be using the same range."""
    taken = {it["address"] for it in every("addresses")}
    taken.update(address for _, nic in interfaces() for address in addresses_of(nic))
    return random.choice([address for address in usable(cidr) if address not in taken])


def networks_insert(project: str, scope: str, body: Json) -> Json:
    if body.get("autoCreateSubnetworks") is not False:
        raise invalid("resource.autoCreateSubnetworks", True, "The lab makes custom networks only.")
    return body | {"routingConfig": {"routingMode": "REGIONAL"}}


def networks_users(network: Json) -> list[str]:
    parts = every("subnetworks") + every("firewalls")
    return [part["selfLink"] for part in parts if part["network"] == network["selfLink"]]


def subnetworks_insert(project: str, scope: str, body: Json) -> Json:
    network = referred(body.get("network"), project, "network")["selfLink"]
    cidr = ipaddress.ip_network(body["ipCidrRange"])
    others = [it["ipCidrRange"] for it in every("subnetworks") if it["network"] == network]
    if cidr.prefixlen > 29 or any(cidr.overlaps(ipaddress.ip_network(it)) for it in others):
        raise invalid("resource.ipCidrRange", cidr, "It is too small, or overlaps another.")
    return body | {"network": network, "gatewayAddress": str(cidr[1]), "purpose": "PRIVATE"}


def subnetworks_users(subnetwork: Json) -> list[str]:
    parts = [(it, it) for it in every("addresses")] + interfaces()
    return [
        it["selfLink"] for it, part in parts if part.get("subnetwork") == subnetwork["selfLink"]
    ]


def firewalls_insert(project: str, scope: str, body: Json) -> Json:
    network = referred(body.get("network", "global/networks/default"), project, "network")
    rule = {"direction": "INGRESS", "disabled": False, "priority": 1000} | body
    if ("allowed" in rule) == ("denied" in rule):
        raise invalid("resource.allowed", "", "Exactly one of allowed and denied must be given.")
    for entry in rule.get("allowed", []):
        protocol = entry["IPProtocol"]
        if not protocol.isdigit() and protocol not in ("tcp", "udp", "icmp", "sctp", "all"):
            raise invalid("resource.allowed.IPProtocol", protocol, "It is not known.")
        if "ports" in entry and protocol not in ("tcp", "udp", "sctp"):
            raise invalid("resource.allowed.ports", entry["ports"], "The protocol has none.")
    if rule["direction"] == "INGRESS" and "sourceTags" not in rule:
        rule.setdefault("sourceRanges", ["0.0.0.0/0"])
    return rule | {"network": network["selfLink"]}


def addresses_insert(project: str, scope: str, body: Json) -> Json:
    """An address that an instance has for the time being may be named, and so made to last."""
    address = {"addressType": "EXTERNAL", "networkTier": "PREMIUM"} | body
    asked, cidr, link = body.get("address"), PUBLIC, None
    if address["addressType"] == "INTERNAL":
        subnetwork = referred(body.get("subnetwork"), project, "subnetwork")
        if subnetwork["region"] != ROOT + scope:
            raise invalid("resource.subnetwork", body["subnetwork"], "It is in another region.")
        cidr, link = subnetwork["ipCidrRange"], subnetwork["selfLink"]
        address |= {"subnetwork": link, "purpose": "GCE_ENDPOINT"}
    elif asked and not holders(asked, None):
        raise invalid("resource.address", asked, "It is not allocated to the project.")
    if asked and (asked not in usable(cidr) or reserved(asked, link)):
        raise invalid("resource.address", asked, "It is outside the range, or reserved already.")
    return address | {"address": asked or free_address(cidr)}


def addresses_users(address: Json) -> list[str]:
    return holders(address["address"], address.get("subnetwork"))
