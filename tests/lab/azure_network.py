"""The types of Microsoft.Network, with the checks by which Azure refuses a request."""

import ipaddress
import itertools
import json
import re
import uuid

from azure_store import STORE, Json, Type, extended, keep_guid, require

NETWORK = "Microsoft.Network/virtualNetworks"
SUBNET = f"{NETWORK}/subnets"
SECURITY_GROUP = "Microsoft.Network/networkSecurityGroups"
APPLICATION_GROUP = "Microsoft.Network/applicationSecurityGroups"
PUBLIC_IP = "Microsoft.Network/publicIPAddresses"
INTERFACE = "Microsoft.Network/networkInterfaces"
MACHINE = "Microsoft.Compute/virtualMachines"

PUBLIC_ADDRESSES = itertools.cycle(ipaddress.ip_network("198.18.96.0/20").hosts())


def configurations() -> list[Json]:
    return [one for nic in STORE.all(INTERFACE) for one in nic["properties"]["ipConfigurations"]]


def configuration_with(field: str, resource: Json) -> Json | None:
    having = (one for one in configurations() if one["properties"].get(field))
    return next((one for one in having if one["properties"][field]["id"] == resource["id"]), None)


class NetworkType(Type):
    in_use = "InUse"

    def accept(self, body: Json, old: Json | None) -> None:
        is_valid = re.fullmatch(r"[a-zA-Z0-9]([\w.-]{0,78}\w)?", body["name"], re.ASCII)
        require(is_valid, "InvalidResourceName", f"The name {body['name']} is invalid.")
        keep_guid(body, old, "resourceGuid")

    def check_unused(self, resource: Json) -> None:
        """Only references hold another resource's id."""
        own = [one["id"] for one in (resource, *STORE.under(resource["id"]))]
        for other in STORE.resources.values():
            text = json.dumps(other["properties"]).lower()
            is_user = other["id"] not in own and any(f'"{id.lower()}"' in text for id in own)
            require(not is_user, self.in_use, f"{resource['id']} is in use by {other['id']}.")


@STORE.register
class VirtualNetwork(NetworkType):
    name, in_use = NETWORK, "InUseSubnetCannotBeDeleted"

    def accept(self, body: Json, old: Json | None) -> None:
        super().accept(body, old)
        # Azure would make the new ones, and delete those that are left out.
        given = {subnet["name"] for subnet in body["properties"].pop("subnets", None) or []}
        is_same = given == {subnet["name"] for subnet in STORE.under(body["id"])}
        require(is_same, "NotImitated", "The lab changes subnets only one by one.", 501)

    def shown(self, resource: Json) -> Json:
        subnets = [STORE.shown(subnet) for subnet in STORE.under(resource["id"])]
        return extended(resource, subnets=subnets, virtualNetworkPeerings=[])


@STORE.register
class Subnet(NetworkType):
    name, in_use = SUBNET, "InUseSubnetCannotBeDeleted"

    def accept(self, body: Json, old: Json | None) -> None:
        super().accept(body, old)
        network = STORE.get(body["id"].rsplit("/", 2)[0])
        own = ipaddress.IPv4Network(body["properties"]["addressPrefix"])
        space = map(ipaddress.IPv4Network, network["properties"]["addressSpace"]["addressPrefixes"])
        require(
            any(map(own.subnet_of, space)), "NetcfgSubnetRangeOutsideVnet", f"{own} is outside."
        )

    def shown(self, resource: Json) -> Json:
        return {name: value for name, value in resource.items() if name != "location"}


@STORE.register
class ApplicationGroup(NetworkType):
    name, in_use = APPLICATION_GROUP, "ApplicationSecurityGroupInUse"


@STORE.register
class SecurityGroup(NetworkType):
    name, in_use = SECURITY_GROUP, "InUseNetworkSecurityGroupCannotBeDeleted"

    def accept(self, body: Json, old: Json | None) -> None:
        super().accept(body, old)
        body["properties"]["defaultSecurityRules"] = []
        places = set()
        for rule in body["properties"].setdefault("securityRules", []):
            rule["id"], has = f"{body['id']}/securityRules/{rule['name']}", rule["properties"]
            place = (has["direction"], has["priority"])
            require(place not in places, "SecurityRuleConflict", f"Two rules have {place}.")
            places.add(place)
            groups = has.get("sourceApplicationSecurityGroups") or []
            sources = [groups, has.get("sourceAddressPrefix"), has.get("sourceAddressPrefixes")]
            require(sum(map(bool, sources)) == 1, "SecurityRuleInvalidSource", "Give one source.")
            for group in groups:
                STORE.referred(group, APPLICATION_GROUP, body)
            for end, many in itertools.product(
                ("source", "destination"), ("PortRanges", "AddressPrefixes")
            ):
                has.setdefault(end + many, [])
            has["provisioningState"] = "Succeeded"


@STORE.register
class PublicIp(NetworkType):
    name, in_use = PUBLIC_IP, "PublicIPAddressCannotBeDeleted"

    def accept(self, body: Json, old: Json | None) -> None:
        super().accept(body, old)
        has = body["properties"]
        is_standard = (body.get("sku") or {}).get("name") == "Standard"
        require(is_standard, "IPv4BasicSkuPublicIpCountLimitReached", "Basic is retired.")
        is_static = has.get("publicIPAllocationMethod") == "Static"
        require(is_static, "StandardSkuPublicIPAddressesMustBeStatic", "It must be static.")
        has["ipAddress"] = old["properties"]["ipAddress"] if old else str(next(PUBLIC_ADDRESSES))
        has.setdefault("publicIPAddressVersion", "IPv4")

    def shown(self, resource: Json) -> Json:
        user = configuration_with("publicIPAddress", resource)
        return extended(resource, ipConfiguration=user and {"id": user["id"]})


def machine_with(nic: Json) -> Json | None:
    for machine in STORE.all(MACHINE):
        listed = machine["properties"]["networkProfile"]["networkInterfaces"]
        if any(one["id"] == nic["id"] for one in listed):
            return machine
    return None


@STORE.register
class Interface(NetworkType):
    name, in_use = INTERFACE, "NicInUse"

    def accept(self, body: Json, old: Json | None) -> None:
        super().accept(body, old)
        has = body["properties"]
        has.pop("virtualMachine", None)
        has.setdefault("dnsSettings", {"dnsServers": [], "appliedDnsServers": []})
        has.setdefault("macAddress", "00-0D-3A-" + uuid.uuid4().bytes[:3].hex("-").upper())
        if has.get("networkSecurityGroup"):
            STORE.referred(has["networkSecurityGroup"], SECURITY_GROUP, body)
        for one in has["ipConfigurations"]:
            one["id"] = f"{body['id']}/ipConfigurations/{one['name']}"
            self.configure(one, body)

    def configure(self, configuration: Json, nic: Json) -> None:
        has, own = configuration["properties"], configuration["id"]
        subnet = STORE.referred(has["subnet"], SUBNET, nic)
        for group in has.get("applicationSecurityGroups") or []:
            STORE.referred(group, APPLICATION_GROUP, nic)
        if has.get("publicIPAddress"):
            address = STORE.referred(has["publicIPAddress"], PUBLIC_IP, nic)
            user = configuration_with("publicIPAddress", address) or configuration
            require(user["id"] == own, "PublicIPAddressInUse", f"{user['id']} has it.")
        held = {
            one["id"]: one["properties"]["privateIPAddress"]
            for one in configurations()
            if one["properties"]["subnet"] == has["subnet"]
        }
        kept = held.pop(own, None)
        # Azure reserves the first three. It gives the lowest, which here another cloud may have.
        usable = list(ipaddress.ip_network(subnet["properties"]["addressPrefix"]).hosts())[3:]
        free = [str(one) for one in reversed(usable) if str(one) not in held.values()]
        if has.get("privateIPAllocationMethod") == "Static":
            wanted = has["privateIPAddress"]
            require(wanted in free, "PrivateIPAddressInUse", f"{wanted} is not available.")
        else:
            require(kept or free, "SubnetIsFull", f"{subnet['id']} has no address left.")
            has["privateIPAddress"] = kept or free[0]

    def shown(self, resource: Json) -> Json:
        machine = machine_with(resource)
        return extended(resource, virtualMachine=machine and {"id": machine["id"]})
