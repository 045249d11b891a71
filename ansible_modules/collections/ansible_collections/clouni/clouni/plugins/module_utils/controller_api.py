# SPDX-License-Identifier: GPL-3.0-or-later
"""An Automation Controller's API, through the client and the credentials of `awx.awx`."""

from __future__ import annotations

import json
import os
import re
from http.client import HTTPException
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.awx.awx.plugins.module_utils.controller_api import ControllerAPIModule

Object = Dict[str, Any]

PREFIX_VARIABLE = "CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX"
# The field that names what holds an object of each kind.
HOLDER = {"inventories": "organization", "groups": "inventory", "hosts": "inventory"}
_MARKED = re.compile(r"(?:(.*) )?(clouni:\S+:\S+)", re.DOTALL)
_LARGEST_PAGE = 200


class Api:
    def __init__(self, module: AnsibleModule) -> None:
        # Were these the module's own options, Ansible would blank every name and variable in its
        # answer that happens to hold the password.
        given = ArgumentSpecValidator(ControllerAPIModule.AUTH_ARGSPEC).validate({})
        if given.error_messages:
            module.fail_json(msg="a `CONTROLLER_` variable has a value of the wrong type")
        # The client's default is this very machine.
        if not given.validated_parameters.get("controller_host"):
            module.fail_json(msg="`CONTROLLER_HOST` is not set where Ansible runs")
        self.client = ControllerAPIModule(
            argument_spec={},
            direct_params=given.validated_parameters,
            error_callback=module.fail_json,
            warn_callback=module.warn,
        )

    def fail(self, message: str) -> None:
        """Ends the module."""
        self.client.fail_json(msg=message)

    def url(self, path: str) -> str:
        return str(self.client.url._replace(path=path).geturl())

    def find_prefix(self) -> str:
        """From AAP 2.5 on, `/api/` is a gateway's, which says where the Controller's is."""
        if not os.environ.get(PREFIX_VARIABLE):
            url = self.url(self.client.url_prefix.rstrip("/") + "/api/")
            try:
                root = json.load(self.client.session.open("GET", url))
                os.environ[PREFIX_VARIABLE] = root.get("apis", {}).get("controller", "/api/")
            except (OSError, ValueError) as error:
                self.fail(f"{url}: {error}")
        return os.environ[PREFIX_VARIABLE]

    def send(self, method: str, path: str, **data: Any) -> Object:
        reply = self.client.make_request(method, path, data=data)
        if reply["status_code"] >= 400:
            self.fail(f"the Controller refused: {_words(reply.get('json', reply.get('text')))}")
        return dict(reply["json"])

    def peek(self, path: str, **query: str) -> str | None:
        """The text at a path, once logged in. `None` for any failure, as that may pass."""
        url = self.client.build_url(path, query).geturl()
        headers = {"Authorization": f"Bearer {self.client.oauth_token}"}
        try:
            with self.client.session.open("GET", url, headers=headers) as reply:
                return str(reply.read().decode(errors="replace"))
        except (OSError, HTTPException):
            return None

    def get_if_there(self, path: str) -> Object | None:
        reply = self.client.get_endpoint(path, return_none_on_404=True)
        return None if reply is None else dict(reply["json"])

    def all(self, path: str, **filters: Any) -> list[Object]:
        """Pages by id: with page numbers, a delete meanwhile would hide some other object."""
        found: list[Object] = []
        while True:
            after = found[-1]["id"] if found else 0
            page = self.send(
                "GET", path, order_by="id", id__gt=after, page_size=_LARGEST_PAGE, **filters
            )
            found += page["results"]
            if not page["next"]:
                return found

    def named(self, kind: str, name: str, within: str) -> list[Object]:
        return self.all(kind, name=name, **{HOLDER[kind]: within})

    def link(self, path: str, ids: set[int], *, joined: bool) -> None:
        for one in sorted(ids):
            self.send("POST", path, id=one, **({} if joined else {"disassociate": True}))

    def summary(self, found: Object) -> Object:
        """What every kind has. The cluster's mark is the last word of the description."""
        marked = _MARKED.fullmatch(found["description"])
        description, mark = marked.groups("") if marked else (found["description"], "")
        return {
            "id": str(found["id"]),
            "name": found["name"],
            "url": self.url(found["url"]),
            "description": description,
            "mark": mark,
            "status": "being deleted" if found.get("pending_deletion") else "ready",
        }


def _words(body: Any) -> str:
    if isinstance(body, dict):
        bare = ("__all__", "detail", "error")
        parts = (_words(it) if key in bare else f"{key}: {_words(it)}" for key, it in body.items())
        return "; ".join(parts)
    return " ".join(map(_words, body)) if isinstance(body, list) else str(body)


def answer(options: Object, work: Callable[[Api, Object], Object]) -> None:
    module = AnsibleModule(argument_spec=options)
    api = Api(module)
    try:
        result = work(api, module.params)
    finally:
        # A login by password makes a token, which this deletes.
        api.client.logout()
    module.exit_json(**result)


_TEXT = {"type": "str", "required": True}
LOCATING = {"kind": {**_TEXT, "choices": list(HOLDER)}, "within": _TEXT}
NAMING = {**LOCATING, "name": _TEXT, "mark": {"type": "str", "default": ""}}
