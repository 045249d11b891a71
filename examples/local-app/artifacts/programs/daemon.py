"""Start and stop a tier in the background, with no init system: PROGRAM start|stop [--check].

A running service holds a lock on the file that records its pid. The system frees that lock when
the process ends, so a pid that has since gone to another process is never signalled.
"""

import argparse
import fcntl
import json
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from web import Json, Routes, Server

RECORD = Path("running.json")


def running() -> Json | None:
    """The pid, URL and settings of the service, if it runs."""
    if not RECORD.exists():
        return None
    with RECORD.open() as record:
        try:
            fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return dict(json.load(record))
    return None


def stop(check: bool) -> Json:
    service = running()
    if service and not check:
        with RECORD.open() as record:
            os.kill(service["pid"], signal.SIGTERM)
            fcntl.flock(record, fcntl.LOCK_SH)  # Returns once the process has ended.
    return {"changed": service is not None}


def start(routes: Routes, check: bool) -> Json:
    settings = json.loads(Path("settings.json").read_bytes())
    service = running()
    if service and service["settings"] == settings:
        return {"changed": False, "url": service["url"]}
    if check:
        return {"changed": True}
    stop(check=False)
    # Listening before the fork leaves nothing to wait for, and reports a taken port here.
    try:
        server = Server(routes, settings)
    except OSError as error:
        port = settings.get("port")
        sys.exit(f"cannot listen on port {port}: {error.strerror}; choose another with -i port=N")
    with RECORD.open("w") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        pid = os.fork()
        if pid == 0:
            serve(server)
        json.dump({"pid": pid, "url": server.url, "settings": settings}, record)
    return {"changed": True, "url": server.url}


def serve(server: Server) -> NoReturn:
    os.setsid()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with Path(os.devnull).open() as nothing, Path("service.log").open("a") as log:
        for descriptor, file in enumerate((nothing, log, log)):
            os.dup2(file.fileno(), descriptor)
    server.timeout = 1
    with server:
        # Without its record nobody could stop it, so it ends when its folder is removed.
        while RECORD.exists():
            server.handle_request()
    sys.exit()


def main(routes: Routes) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--check", action=argparse.BooleanOptionalAction, help="change nothing")
    asked = parser.parse_args()
    os.chdir(Path(__file__).parent)
    print(json.dumps(start(routes, asked.check) if asked.action == "start" else stop(asked.check)))
