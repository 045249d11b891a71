"""Print as JSON what Ansible modules say of themselves.

The first argument is a JSON list of further folders of collections, and the others are the names
of modules. With no names, print the summary of every module that is installed.
"""

import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import ansible
from ansible import constants
from ansible.module_utils import basic
from ansible.plugins import loader
from ansible.utils.plugin_docs import get_plugin_docs

CORE = Path(ansible.__file__).parent
FURTHER = json.loads(sys.argv[1])
ROOTS = [
    Path(str(root).removesuffix("/ansible_collections"), "ansible_collections")
    for root in (*FURTHER, *constants.COLLECTIONS_PATHS, *sys.path)
]
SUMMARY = re.compile(r"^\s*short_description:\s*(?:[>|]-?\s+)?(.+)", re.MULTILINE)
# Declaring check mode is not enough: a module that never looks at it would make its changes.
HEEDS_CHECK_MODE = re.compile(r"\.check_mode\b(?!\s*=[^=])|[\"']check_mode[\"']")
EFFECTS = ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.exec")


class Declared(BaseException):
    """Ends a module when it has declared its options, and before it does any work."""


def declare(*args: Any, **kwargs: Any) -> NoReturn:
    raise Declared(CONSTRUCTOR.bind_partial(*args, **kwargs).arguments)


def forbid_effects(event: str, _: object) -> None:
    if event in EFFECTS:
        raise PermissionError(f"{event} while a module is described")


def folders(collection: str) -> list[Path]:
    """Where a collection may be, in the order of Ansible's search."""
    if collection == "ansible.builtin":
        return [CORE]
    return [root.joinpath(*collection.split(".")) for root in ROOTS]


def summaries(collection: str) -> dict[str, str]:
    home = next((folder for folder in folders(collection) if folder.is_dir()), None)
    files = home.glob("modules/*" if home == CORE else "plugins/modules/*") if home else ()
    found: dict[str, str] = {}
    for file in sorted(files):
        is_public = file.suffix in (".py", ".yml", ".yaml") and not file.name.startswith("_")
        if is_public and (summary := SUMMARY.search(file.read_text(errors="replace"))):
            found[f"{collection}.{file.stem}"] = summary[1].strip("\"' ")
    return found


def declaration(name: str) -> dict[str, Any] | None:
    """Only the code says which options are `no_log`, and most documentation omits check mode."""
    collection, _, short = name.rpartition(".")
    package = f"ansible_collections.{collection}.plugins"
    try:
        module = import_module(
            f"{'ansible' if collection == 'ansible.builtin' else package}.modules.{short}"
        )
        module.main()
    except Declared as declared:
        return {
            "options": declared.args[0].get("argument_spec"),
            "checks": bool(declared.args[0].get("supports_check_mode")),
            "heeds": name.endswith(("_info", "_facts")) or heeds_check_mode(module),
        }
    except (Exception, SystemExit):  # It lacks a library, or is not written in Python.
        pass
    return None


def heeds_check_mode(module: ModuleType) -> bool:
    """Looks in the module, and in the code of its collection that it names or inherits."""
    named = [part for it in vars(module).values() for part in getattr(it, "__mro__", [it])]
    homes = {module, *map(inspect.getmodule, named)}
    own = (it for it in homes if it and it is not basic and it.__name__.startswith("ansible"))
    return any(reads_check_mode(Path(it.__file__ or "")) for it in own)


@functools.cache
def reads_check_mode(file: Path) -> bool:
    return file.is_file() and bool(HEEDS_CHECK_MODE.search(file.read_text()))


def parameters(documented: Any, declared: Any = None) -> dict[str, Any]:
    """The documentation, corrected by the code. An action plugin may add options to the code's."""
    documented, declared = entries(documented), entries(declared)
    aliases = {alias for it in declared.values() for alias in it.get("aliases") or ()}
    aliases |= {alias for it in documented.values() for alias in it.get("aliases") or ()}
    found = {}
    for name in {**documented, **declared}:
        if name.startswith("_") or name == "free_form":
            continue
        told, code = documented.get(name, {}), declared.get(name)
        if name in aliases and not (told and (code is not None or not declared)):
            continue
        truth = told if code is None else code
        text = told.get("description") or ""
        inner = told.get("suboptions") if code is None else code.get("options")
        found[name] = {
            "type": str(truth.get("type") or told.get("type") or "raw"),
            "elements": str(truth.get("elements") or "raw"),
            "required": truth.get("required") is True and not truth.get("fallback"),
            "choices": list(truth.get("choices") or told.get("choices") or ()),
            "default": told.get("default"),
            "aliases": [str(alias) for alias in truth.get("aliases") or ()],
            "no_log": truth.get("no_log") is True,
            "text": str(text[0] if isinstance(text, list) else text),
            "options": parameters(told.get("suboptions"), code and inner) if inner else {},
        }
        if name == "state" and not found[name]["choices"] and "absent" in str(text):
            found[name]["takes_absent"] = True
    return found


def entries(table: Any) -> dict[str, Any]:
    items = table.items() if isinstance(table, Mapping) else ()
    return {str(name): entry for name, entry in items if isinstance(entry, Mapping)}


def version(collection: str) -> str:
    if collection == "ansible.builtin":
        return str(import_module("ansible.release").__version__)
    home = next(folder for folder in folders(collection) if folder.is_dir())
    with suppress(OSError, ValueError, KeyError):
        return str(json.loads((home / "MANIFEST.json").read_text())["collection_info"]["version"])
    return "unreleased"


def describe(name: str) -> dict[str, Any]:
    collection = name.rpartition(".")[0]
    doc, _, returns, _ = get_plugin_docs(
        name, "module", loader.module_loader, loader.fragment_loader, False
    )
    code = declaration(doc["plugin_name"])
    told = entries(doc.get("attributes")).get("check_mode", {}).get("support")
    if code:
        checks = code["checks"] and (told == "full" or (told != "none" and code["heeds"]))
    else:  # `N/A` is for those that hand the work to another module, such as `package`.
        checks = told in ("full", "N/A")
    description = {
        "version": version(doc["collection"]),
        "summary": str(doc.get("short_description") or ""),
        "options": parameters(doc.get("options"), code and code["options"]),
        "returns": parameters(returns),
        "has_check_mode": checks,
    }
    # If one of these files appears, goes or changes, another version may be installed.
    homes = (*folders(collection), *folders(doc["collection"]))
    witnesses = {
        str(home / file) for home in homes for file in ("MANIFEST.json", "galaxy.yml", "release.py")
    }
    return {"found": description, "witnesses": [*witnesses, doc["filename"]]}


def look_up(name: str) -> dict[str, Any]:
    try:
        return describe(name)
    except Exception as error:
        siblings = list(summaries(name.rpartition(".")[0]))
        return {"missing": {"cause": str(error), "siblings": siblings}}


def installed() -> dict[str, str]:
    homes = (home for root in ROOTS for home in root.glob("*/*/plugins"))
    collections = {"ansible.builtin", *(".".join(home.parts[-3:-1]) for home in homes)}
    return {name: text for it in sorted(collections) for name, text in summaries(it).items()}


CONSTRUCTOR = inspect.signature(basic.AnsibleModule.__init__)
basic.AnsibleModule.__init__ = declare
basic._load_params = dict
loader.init_plugin_loader(FURTHER)
sys.addaudithook(forbid_effects)
# Whatever a module prints must stay out of the answer.
with os.fdopen(os.dup(1), "w") as answer:
    os.dup2(2, 1)
    described = {name: look_up(name) for name in sys.argv[2:]}
    json.dump(described or installed(), answer, default=str, skipkeys=True)
