# SPDX-License-Identifier: GPL-3.0-or-later
"""Calls to Google's APIs that `google.cloud` has no module for, made with its credentials."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, Iterator

from ansible_collections.google.cloud.plugins.module_utils.gcp_utils import GcpSession

if TYPE_CHECKING:
    Json = dict[str, Any]

COMPUTE = "https://compute.googleapis.com/compute/v1"
BUCKETS = "https://storage.googleapis.com/storage/v1/b"
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# Google holds a `wait` for up to two minutes.
TIMEOUT_SECONDS = 150
NO_PROJECT = "no GCP project: set GOOGLE_CLOUD_PROJECT, or run `gcloud config set project NAME`"


def last(link: str) -> str:
    return link.rpartition("/")[2]


class Api:
    """Any failure ends the module."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.project: str = module.params["project"] or module.fail_json(msg=NO_PROJECT)
        self.root = f"{COMPUTE}/projects/{self.project}"
        module.params["scopes"] = module.params["scopes"] or SCOPES
        google = GcpSession(module, "compute")
        self._login_error = importlib.import_module("google.auth.exceptions").GoogleAuthError
        try:
            self._session = google.session()
        except (self._login_error, ValueError) as error:
            module.fail_json(msg=f"cannot log in to GCP: {error}")

    def send(self, method: str, url: str, body: Json | None = None, **query: Any) -> Any:
        try:
            return self._session.request(
                method, url, json=body, params=query, timeout=TIMEOUT_SECONDS
            )
        except self._login_error as error:
            self.module.fail_json(msg=f"cannot log in to GCP: {error}")
        except OSError as error:
            self.module.fail_json(msg=f"cannot reach GCP: {error}")

    def read(self, response: Any) -> Json:
        if not response.ok:
            try:
                error = response.json()["error"]
                said = " ".join([error["message"], *(f"({e['reason']})" for e in error["errors"])])
            except (ValueError, KeyError):
                said = response.text
            self.module.fail_json(msg=f"{response.status_code} {response.reason}: {said}")
        return dict(response.json())

    def get(self, url: str, **query: Any) -> Json:
        return self.read(self.send("GET", url, **query))

    def find(self, url: str) -> Json | None:
        response = self.send("GET", url)
        return None if response.status_code == 404 else self.read(response)

    def change(self, method: str, url: str, body: Json | None = None, **query: Any) -> None:
        """Returns when the change is made, which for Compute Engine is when its operation ends."""
        answer = self.read(self.send(method, url, body, **query))
        while answer.get("kind") == "compute#operation" and answer["status"] != "DONE":
            answer = self.read(self.send("POST", answer["selfLink"] + "/wait"))
        if "error" in answer:
            errors = answer["error"]["errors"]
            self.module.fail_json(msg="; ".join(error["message"] for error in errors))

    def _pages(self, url: str, **query: Any) -> Iterator[Json]:
        page = self.get(url, **query)
        yield page
        while token := page.get("nextPageToken"):
            page = self.get(url, pageToken=token, **query)
            yield page

    def listed(self, url: str, **query: Any) -> list[Json]:
        return [item for page in self._pages(url, **query) for item in page.get("items", [])]

    def everywhere(self, collection: str) -> list[Json]:
        """The objects of all regions or zones. Part of them would make the rest seem gone."""
        found: list[Json] = []
        for page in self._pages(f"{self.root}/aggregated/{collection}"):
            silent = page.get("unreachables", [])
            for scope, held in page.get("items", {}).items():
                found += held.get(collection, [])
                silent += [scope] if held.get("warning", {}).get("code") == "UNREACHABLE" else []
            if silent:
                self.module.fail_json(msg=f"Service Unavailable: {', '.join(silent)}")
        return found
