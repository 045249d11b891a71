"""Holds requests to Google's published descriptions of its APIs, the discovery documents."""

import json
import re
import zipfile
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from json_api import Reply, Request

Json = dict[str, Any]

TYPES = {"string": str, "boolean": bool, "integer": int, "number": (int, float)}


def error(status: int, reason: str, message: str) -> Reply:
    errors = [{"message": message, "domain": "global", "reason": reason}]
    return Reply(status, {"error": {"code": status, "message": message, "errors": errors}})


def invalid(field: str, value: object, why: str) -> Reply:
    return error(400, "invalid", f"Invalid value for field '{field}': '{value}'. {why}")


@dataclass
class Call:
    """A request that the description admits."""

    collection: str
    verb: str
    parameters: dict[str, str]
    body: Json


class Description:
    def __init__(self, archive: str, name: str, collections: list[str]) -> None:
        with zipfile.ZipFile(archive) as files:
            path = f"googleapiclient/discovery_cache/documents/{name}.v1.json"
            self.document = json.loads(files.read(path))
        self.methods = [
            (re.compile(re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/]+)", method["path"])), method)
            for collection in collections
            for method in self.document["resources"][collection]["methods"].values()
        ]

    def read(self, request: Request, path: str) -> Call:
        for pattern, method in self.methods:
            if method["httpMethod"] == request.method and (found := pattern.fullmatch(path)):
                parameters = request.query | {k: unquote(v) for k, v in found.groupdict().items()}
                self.check_parameters(method, parameters)
                body = request.json() if "request" in method else {}
                if "request" in method:
                    self.check(method["request"], body, "resource")
                _, collection, verb = method["id"].split(".")
                return Call(collection, verb, parameters, body)
        raise error(501, "notImplemented", f"the lab does not imitate {request.method} {path}")

    def check_parameters(self, method: Json, given: dict[str, str]) -> None:
        known = self.document["parameters"] | method["parameters"]
        for name, value in given.items():
            # The bucket module sends `projection` with every method.
            if name not in known and name != "projection":
                raise invalid(name, value, "There is no such parameter.")
            check_text(known.get(name, {}), value, name)
        for name, parameter in known.items():
            if parameter.get("required") and name not in given:
                raise error(400, "required", f"Required parameter: {name}")

    def check(self, schema: Json, value: Any, field: str) -> None:
        schema = self.document["schemas"][schema["$ref"]] if "$ref" in schema else schema
        expected = {**TYPES, "array": list, "object": dict}.get(schema["type"], object)
        if value is None or (schema.get("format") in ("int64", "uint64") and type(value) is int):
            return
        if not isinstance(value, expected):
            raise invalid(field, value, f"Must be of type {schema['type']}.")
        if isinstance(value, str):
            check_text(schema, value, field)
        elif isinstance(value, list):
            for position, item in enumerate(value):
                self.check(schema["items"], item, f"{field}[{position}]")
        elif isinstance(value, dict):
            # Google ignores a field that it does not know, and Ansible's modules send some.
            for name, item in value.items():
                inner = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
                if inner:
                    self.check(inner, item, f"{field}.{name}")


def check_text(schema: Json, text: str, field: str) -> None:
    if not re.fullmatch(schema.get("pattern", ".*"), text, re.DOTALL):
        raise invalid(field, text, f"Must be a match of regex '{schema['pattern']}'")
    if text not in schema.get("enum", [text]):
        raise invalid(field, text, f"Must be one of {schema['enum']}")


PAGE = 10  # Far fewer than Google's 500, so that a client that does not page misses something.


def page(items: list[Any], call: Call) -> tuple[list[Any], Json]:
    """The items of the page that is asked for, and the field that leads to the next."""
    start = int(call.parameters.get("pageToken", 0))
    more = {"nextPageToken": str(start + PAGE)} if start + PAGE < len(items) else {}
    return items[start : start + PAGE], more


def merge_patch(target: Json, patch: Json) -> None:
    for name, value in patch.items():
        if isinstance(value, dict):
            merge_patch(target.setdefault(name, {}), value)
        elif value in (None, []):
            target.pop(name, None)
        else:
            target[name] = value
