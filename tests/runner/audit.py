"""Runs steps in this process as the warm runner does, and prints what they changed in Ansible.

It follows every reference, so it also sees closures, slots and caches, which a snapshot does not.
"""

import gc
import importlib.util
import json
import os
import socket
import sys
import threading
import types

from harness import ANSIBLE_MODULES

spec = importlib.util.spec_from_file_location("runner", ANSIBLE_MODULES / "runner/__init__.py")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def parts(item):
    """By name where they have one."""
    if isinstance(item, (type, types.ModuleType)):
        return dict(vars(item))
    if isinstance(item, dict):
        return {repr(key).strip("'"): value for key, value in item.items()}
    if isinstance(item, types.FunctionType):
        cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
        return {**dict(cells), **vars(item), "defaults": item.__defaults__}
    own = getattr(item, "__dict__", None) if type(item).__dictoffset__ else None
    return {**{id(each): each for each in gc.get_referents(item) if each is not own}, **(own or {})}


def is_foreign(item):
    if isinstance(item, (type, types.FunctionType)):
        return not str(item.__module__).startswith("ansible")
    is_subclass_cache = type(item).__name__ == "_abc_data"
    return is_subclass_cache or isinstance(item, (types.ModuleType, types.TracebackType))


def survey():
    queue = [(name, each) for name, each in sys.modules.items() if name.startswith("ansible")]
    found = {id(sys.modules): None}
    for path, item in queue:
        if id(item) not in found:
            found[id(item)] = path, item, parts(item)
            for name, part in found[id(item)][2].items():
                if gc.is_tracked(part) or isinstance(part, dict):
                    below = f"{path}.{name}" if isinstance(name, str) else path
                    queue += [] if is_foreign(part) else [(below, part)]
    return filter(None, found.values())


def run(launch, folder, arguments):
    ours, theirs = socket.socketpair()
    ours.sendall(b'{"key": "a secret"}\n')
    threading.Thread(target=ours.makefile("rb").read, daemon=True).start()
    os.chdir(folder)
    os.environ["CLOUNI_STEP_FD"] = str(theirs.detach())
    assert launch(arguments) is None, "the process did not stay"


def audit(launch, report):
    before = list(survey())
    run(launch, sys.argv[1], sys.argv[2:])
    changed = set()
    for path, item, old in before:
        if parts(item) != old:
            changed.add(path)
    print(json.dumps(sorted(changed)), file=report, flush=True)
    return 0


def main():
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    broker = importlib.import_module("runner.broker")
    agents = broker.start([], close=[report.fileno()])
    os.chdir(agents.folder)
    launch, _ = importlib.import_module("runner.warm.preload").load(agents, [])
    _, status = os.waitpid(broker.processes.fork(lambda: audit(launch, report)), 0)
    agents.stop()
    os._exit(bool(status))


main()
