"""What the lab's Google Cloud holds at the start: two projects as Google makes them, and images."""

from gcp_network import firewalls_insert, subnetworks_insert
from gcp_store import add

PROJECTS = ["clouni-lab", "clouni-other"]
REGIONS = {"us-central1": ("abc", "10.128.0.0/20"), "europe-west1": ("bc", "10.132.0.0/20")}
# CPUs and MiB. Those for ARM are in zones that end in `b` only.
MACHINE_TYPES = {
    "e2-micro": (2, 1024),
    "e2-small": (2, 2048),
    "e2-medium": (2, 4096),
    "e2-standard-2": (2, 8192),
    "e2-standard-32": (32, 131072),
    "f1-micro": (1, 614),
    "n1-standard-1": (1, 3840),
    "t2a-standard-1": (1, 4096),
}
SHARED_CORE = ["e2-micro", "e2-small", "e2-medium", "f1-micro"]
# Each with its family. The name ends in its date, and only a family's last is not deprecated.
IMAGES = {
    "ubuntu-os-cloud": {
        "ubuntu-2204-jammy-v20240111": "ubuntu-2204-lts",
        "ubuntu-2204-jammy-v20250516": "ubuntu-2204-lts",
        "ubuntu-2404-noble-amd64-v20250606": "ubuntu-2404-lts-amd64",
        "ubuntu-2404-noble-arm64-v20250606": "ubuntu-2404-lts-arm64",
        "ubuntu-minimal-2404-noble-amd64-v20250701": "ubuntu-minimal-2404-lts-amd64",
    },
    "debian-cloud": {"debian-12-bookworm-v20250513": "debian-12"},
    "rocky-linux-cloud": {"rocky-linux-9-v20250513": "rocky-linux-9"},
    "almalinux-cloud": {},
    "centos-cloud": {},
    "rhel-cloud": {},
}
DEFAULT_RULES = {
    "default-allow-ssh": ({"IPProtocol": "tcp", "ports": ["22"]}, "0.0.0.0/0"),
    "default-allow-internal": ({"IPProtocol": "tcp", "ports": ["0-65535"]}, "10.128.0.0/9"),
}


def seed_zone(root: str, name: str) -> str:
    zone = add(f"{root}/zones", {"name": name, "status": "UP"})
    for disk_type in ("pd-standard", "pd-balanced"):
        add(f"{root}/zones/{name}/diskTypes", {"name": disk_type})
    for machine, (cpus, memory) in MACHINE_TYPES.items():
        fields = {"guestCpus": cpus, "memoryMb": memory, "isSharedCpu": machine in SHARED_CORE}
        arm = {"architecture": "ARM64"} if machine.startswith("t2a") else {}
        if not arm or name.endswith("b"):
            add(f"{root}/zones/{name}/machineTypes", {"name": machine} | fields | arm)
    return zone["selfLink"]


def seed_project(project: str) -> None:
    root = f"projects/{project}"
    network = add(f"{root}/global/networks", {"name": "default", "autoCreateSubnetworks": True})
    for name, (letters, cidr) in REGIONS.items():
        zones = [seed_zone(root, f"{name}-{letter}") for letter in letters]
        add(f"{root}/regions", {"name": name, "status": "UP", "zones": zones})
        scope = f"{root}/regions/{name}"
        fields = {"name": "default", "network": network["selfLink"], "ipCidrRange": cidr}
        add(f"{scope}/subnetworks", subnetworks_insert(project, scope, fields))
    for name, (allowed, source) in DEFAULT_RULES.items():
        fields = {"name": name, "allowed": [allowed], "sourceRanges": [source], "priority": 65534}
        add(f"{root}/global/firewalls", firewalls_insert(project, f"{root}/global", fields))


def seed() -> None:
    for project in PROJECTS:
        seed_project(project)
    for project, images in IMAGES.items():
        newest = {family: name for name, family in images.items()}
        for name, family in images.items():
            image = {
                "name": name,
                "family": family,
                "status": "READY",
                "architecture": "ARM64" if "arm64" in name else "X86_64",
                "diskSizeGb": "20" if "rocky" in name else "10",
                "creationTimestamp": f"{name[-8:-4]}-{name[-4:-2]}-{name[-2:]}T00:00:00.000-07:00",
            }
            old = {"deprecated": {"state": "DEPRECATED"}} if newest[family] != name else {}
            add(f"projects/{project}/global/images", image | old)
