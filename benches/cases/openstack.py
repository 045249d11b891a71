"""A key pair, a security group and rule, servers with floating IPs, and an operation on each."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import lab, peers, tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..paths import FILES
from ..workload import TASKS, Workload

ROOT_ON_SERVERS = Path("/tmp/bench")
[FOLDER_ON_SERVERS] = Workload(ROOT_ON_SERVERS, 1).folders


def _prepare(folder: Path, *files: str) -> None:
    for name in (TASKS.name, *files):
        shutil.copy(FILES / name, folder)
    Command(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"]).output()


def _check(folder: Path, addresses: list[str], servers: int) -> None:
    if len(set(addresses)) != servers:
        raise WorkError(f"expected the addresses of {servers} servers, and got {addresses}")
    Workload(ROOT_ON_SERVERS, 1, addresses).check_over_ssh(folder / "key")


@contextmanager
def _removed_by(teardown: Command) -> Iterator[None]:
    """Gives the next contender the same cloud."""
    before = lab.run("leftovers")
    try:
        yield
    finally:
        if lab.run("leftovers") != before:
            teardown.output()
    if (after := lab.run("leftovers")) != before:
        raise WorkError(f"the teardown left resources:\n{after}")


def clouni(folder: Path, servers: int) -> Figures:
    def command(*arguments: str) -> Command:
        return lab.inside(tools.clouni(folder, *arguments, "-c", "bench"))

    _prepare(folder, "servers.yaml")
    deploy = command(
        *("deploy", "-t", "servers.yaml", "-p", "openstack"),
        *("-i", f"servers={servers}", "-i", f"folder={FOLDER_ON_SERVERS}"),
        *("--public-key-path", "key.pub", "--ssh-key", "key"),
    )
    with _removed_by(command("delete")):
        seconds = deploy.seconds()
        _check(folder, json.loads(command("outputs", "--json").output())["addresses"], servers)
        return {"deploy, s": seconds, "unchanged redeploy, s": deploy.seconds()}


def opentofu(folder: Path, servers: int) -> Figures:
    """OpenTofu, then Ansible. `init` is not timed, and the redeploy is `tofu apply` alone."""

    def command(*arguments: str) -> Command:
        return lab.inside(tools.opentofu(folder, *arguments))

    _prepare(folder, "servers.tf", "servers-playbook.yaml")
    command("init", "-no-color", f"-plugin-dir={peers.opentofu() / 'plugins'}").output()
    options = ["-auto-approve", "-no-color", "-parallelism=30", f"-var=servers={servers}"]
    apply = command("apply", *options)
    with _removed_by(command("destroy", *options)):
        seconds = apply.seconds()
        addresses = json.loads(command("output", "-json", "addresses").output())
        playbook = tools.ansible(
            folder,
            *("-i", ",".join(addresses) + ",", "-u", "ubuntu", "--private-key", "key"),
            *("-e", f"folder={FOLDER_ON_SERVERS}", "servers-playbook.yaml"),
        )
        seconds += lab.inside(playbook).seconds()
        _check(folder, addresses, servers)
        return {"deploy, s": seconds, "unchanged redeploy, s": apply.seconds()}


def case(servers: int) -> Case:
    return Case(
        f"{servers} new OpenStack servers, with one such operation on each",
        {tool.__name__: partial(tool, servers=servers) for tool in (clouni, opentofu)},
        partial(lab.running, "openstack", "up", "openstack"),
    )
