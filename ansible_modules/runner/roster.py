# SPDX-License-Identifier: GPL-3.0-or-later
"""A program of its own: has Ansible read an inventory, and tells clouni of the cluster's hosts.

It takes the options of `ansible-inventory`, and a JSON question on standard input. Variables are
written as clouni's state writes values, with `$secret` and `$jinja` for what is not plain data.
"""

from __future__ import annotations

import datetime
import functools
import json
import math
import os
import re
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible._internal._datatag._tags import Origin
from ansible.cli import CLI
from ansible.cli.inventory import InventoryCLI
from ansible.errors import AnsibleError
from ansible.inventory.helpers import get_group_vars
from ansible.parsing.vault import VaultHelper, is_encrypted
from ansible.template import Templar, is_trusted_as_template
from ansible.vars.plugins import get_vars_from_inventory_sources

# The variables that clouni acts on itself. Of several names, the last that is set wins.
CONNECTION = {
    "connection": ("ansible_connection",),
    "address": ("ansible_host", "ansible_ssh_host"),
    "user": ("ansible_user", "ansible_ssh_user"),
    "port": ("ansible_port", "ansible_ssh_port"),
    "key": ("ansible_private_key_file", "ansible_ssh_private_key_file"),
    "password": ("ansible_password", "ansible_ssh_pass", "ansible_ssh_password"),
    "common": ("ansible_ssh_common_args",),
    "extra": ("ansible_ssh_extra_args",),
}
ANSIBLES_OWN = {"inventory_file", "inventory_dir", "ansible_group_priority"}
ANSIBLES_OWN |= {"inventory_hostname", "inventory_hostname_short", "group_names"}


class Reader(InventoryCLI):  # type: ignore[misc]
    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        CLI.run(self)
        self.loader, self.inventory, self.vm = self._play_prereqs()
        self._question = question
        self._secret_name = re.compile(question["secret_name"])
        groups, hosts = self.inventory.groups, self.inventory.hosts
        names = [*groups, *hosts] if question["has_inventory"] else None
        taken = {
            node: [host.name for host in groups[node].get_hosts()] if node in groups else [node]
            for node, compute in question["computes"].items()
            if compute["exists"] and node in (names or ())
        }
        own_groups = {
            name: sorted({group.name for group in hosts[name].get_groups()} - {"all", "ungrouped"})
            for members in taken.values()
            for name in members
        }
        members = self._join_cluster(taken)
        described = {name: self._describe(name, own_groups.get(name)) for name in members}
        return {"names": names, "taken": taken, "hosts": described}

    def _join_cluster(self, taken: dict[str, list[str]]) -> set[str]:
        """The groups that nodes are take part in deciding a host's variables."""
        everyone = set()
        for node, compute in self._question["computes"].items():
            for name in taken.get(node, compute["hosts"]):
                if node not in taken and name in self.inventory.hosts:
                    raise AnsibleError(f"`{name}` is the name of a host of the node `{node}` too")
                everyone.add(name)
                for group in compute["groups"]:
                    if group != name:
                        self.inventory.add_host(name, self.inventory.add_group(group))
        self.inventory.reconcile_inventory()
        return everyone

    def _describe(self, name: str, groups: list[str] | None) -> dict[str, Any]:
        host = self.inventory.get_host(name)
        variables = self.vm.get_vars(host=host, stage="all")
        templar = Templar(self.loader, variables)
        found = {
            setting: templar.template(variables[variable])
            for setting, spellings in CONNECTION.items()
            for variable in spellings
            if variable in variables
        }
        kept = {
            variable: self._value(variable, variables[variable], templar)
            for variable in (sorted(self._inventory_variables(host)) if groups is not None else ())
        }
        return {**self._login(name, found), "groups": groups or [], "variables": kept}

    def _inventory_variables(self, host: Any) -> set[str]:
        """Only their names: which value wins is for Ansible to say."""
        groups, sources = host.get_groups(), self.inventory._sources
        beside = get_vars_from_inventory_sources(self.loader, sources, [*groups, host], "all")
        names = {*host.get_vars(), *get_group_vars(groups), *beside}
        return names.difference(ANSIBLES_OWN, *CONNECTION.values())

    def _login(self, name: str, found: dict[str, Any]) -> dict[str, Any]:
        connection = str(found.get("connection", "ssh")).removeprefix("ansible.builtin.")
        if connection not in ("ssh", "smart", "local"):
            raise AnsibleError(f"`{name}` has the connection `{connection}`, not `ssh` or `local`")
        port = found.get("port") or constants.DEFAULT_REMOTE_PORT
        if port and not (str(port).isdecimal() and 0 < int(port) < 65536):
            raise AnsibleError(f"`{name}` has the port `{port}`")
        address = "localhost" if connection == "local" else str(found.get("address", name))
        if address == "localhost" and connection != "local" and found.get("port"):
            address = "127.0.0.1"  # To clouni the name means no SSH at all.
        user = None if self._question["has_user"] else constants.DEFAULT_REMOTE_USER
        user = found.get("user") or user
        key = found.get("key") or constants.DEFAULT_PRIVATE_KEY_FILE
        password = found.get("password")
        words = shlex.split(f"{found.get('common') or ''} {found.get('extra') or ''}")
        options = [
            self._path(word) if before in ("-F", "-i") else word
            for before, word in zip(["", *words], words, strict=False)
        ]
        return {
            "address": address,
            "user": str(user) if user else None,
            "port": int(port) if port else None,
            "key": self._path(str(key)) if key else None,
            "options": options,
            "password": {"$secret": str(password)} if password else None,
        }

    def _path(self, path: str) -> str:
        """A relative one is looked for beside the template, then beside each inventory."""
        if self._question["has_executor"]:
            return path
        folders = [".", *map(os.path.dirname, self.inventory._sources)]
        places = [os.path.abspath(os.path.join(at, os.path.expanduser(path))) for at in folders]
        return next(filter(os.path.exists, places), places[0])

    def _value(self, name: str, value: Any, templar: Templar, is_secret: bool = False) -> Any:
        is_secret = is_secret or bool(self._secret_name.search(re.sub("[-_.]", "", name.lower())))
        if isinstance(value, Mapping):
            if "$jinja" in value or "$secret" in value:
                raise AnsibleError(f"the variable `{name}` has a key that clouni reserves")
            entries = ((str(key), item) for key, item in value.items())
            return {"map": {k: self._value(k, item, templar, is_secret) for k, item in entries}}
        if isinstance(value, (list, tuple, set)):
            return [self._value(name, item, templar, is_secret) for item in value]
        if value is None or isinstance(value, bool):
            return value
        is_vaulted = _is_vaulted(value)
        if not isinstance(value, (int, float)) or not math.isfinite(value):
            is_jinja = is_trusted_as_template(value) and re.search("{[{%#]", str(value))
            if is_jinja and not is_vaulted:
                return {"map": {"$jinja": str(value)}}
            # A secret is never evaluated later.
            value = templar.template(value) if is_jinja else value
            value = value.isoformat() if isinstance(value, datetime.date) else str(value)
        return {"$secret": value} if (is_secret or is_vaulted) and value != "" else value


def _is_vaulted(value: Any) -> bool:
    origin = Origin.get_tag(value)
    in_vault = bool(origin and origin.path and _is_vault(origin.path))
    return in_vault or VaultHelper.get_ciphertext(value, with_tags=False) is not None


@functools.cache
def _is_vault(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(is_encrypted(file.read(32)))


def main() -> None:
    question = json.load(sys.stdin)
    # Plugins print what they like.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            answer = Reader(["ansible-inventory", "--list", *sys.argv[1:]]).answer(question)
        except (AnsibleError, ValueError) as error:
            sys.exit(str(error))
        json.dump(answer, output)


if __name__ == "__main__":
    main()
