"""Answers calls to Cloud Storage. All projects share buckets' names; objects hold nothing."""

import re

from gcp_discovery import Call, Json, error, invalid, merge_patch, page
from json_api import Reply

COLLECTIONS = ["buckets", "objects"]
CLASSES = ["STANDARD", "NEARLINE", "COLDLINE", "ARCHIVE"]
LOCATIONS = ["US", "EU", "ASIA", "US-CENTRAL1", "EUROPE-WEST1"]

BUCKETS: dict[str, Json] = {}
PROJECTS: dict[str, str] = {}
CONTENTS: dict[str, set[str]] = {}


def checked(bucket: Json) -> Json:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]", bucket["name"]):
        raise invalid("name", bucket["name"], "Invalid bucket name.")
    if bucket["storageClass"] not in CLASSES or bucket["location"] not in LOCATIONS:
        raise error(400, "invalid", "The specified location or storage class is not valid.")
    return bucket


def insert(call: Call) -> Json:
    name, location = call.body["name"], call.body.get("location", "US").upper()
    if name in BUCKETS:
        raise error(409, "conflict", "The requested bucket name is not available.")
    bucket = {"storageClass": "STANDARD"} | call.body | {"id": name, "location": location}
    BUCKETS[name] = checked(bucket)
    PROJECTS[name], CONTENTS[name] = call.parameters["project"], set()
    return bucket


def answer(call: Call, path: str) -> Json | Reply:
    name = call.parameters.get("bucket", "")
    if name and name not in BUCKETS:
        raise error(404, "notFound", "The specified bucket does not exist.")
    match call.collection, call.verb:
        case "buckets", "insert":
            return insert(call)
        case "buckets", "list":
            own = [it for it in sorted(BUCKETS) if PROJECTS[it] == call.parameters["project"]]
            names, more = page(own, call)
            return ({"items": [BUCKETS[it] for it in names]} if names else {}) | more
        case "buckets", "get":
            return BUCKETS[name]
        case "buckets", "patch":
            checked(BUCKETS[name] | call.body)
            merge_patch(BUCKETS[name], call.body)
            return BUCKETS[name]
        case "buckets", "update":
            fixed = {field: BUCKETS[name][field] for field in ("id", "name", "location")}
            BUCKETS[name] = checked({"storageClass": "STANDARD"} | call.body | fixed)
            return BUCKETS[name]
        case "buckets", "delete":
            if CONTENTS[name]:
                raise error(409, "conflict", "The bucket you tried to delete is not empty.")
            del BUCKETS[name]
            return Reply(204)
        case "objects", "insert":
            CONTENTS[name].add(call.body["name"])
            return call.body
        case "objects", "delete":
            CONTENTS[name].remove(call.parameters["object"])
            return Reply(204)
    raise error(501, "notImplemented", f"the lab does not imitate {call.verb} on {path}")
