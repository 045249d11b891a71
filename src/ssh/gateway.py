"""clouni's end on an executor: it places files and runs commands, and leaves nothing running.

Each request is a line of JSON, followed by `size` bytes. It must run on any Python from 3.6.
"""

import contextlib
import fcntl
import glob
import hashlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any, Dict, List  # noqa: UP035

Request = Dict[str, Any]  # noqa: UP006
Paths = List[str]  # noqa: UP006

SILENCE_SECONDS = 60
LOCK_SECONDS = 2 * SILENCE_SECONDS
KEPT_SECONDS = 30 * 24 * 3600


class Gateway:
    def __init__(self) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.home = os.path.realpath(os.path.join(cache, "clouni"))
        for folder in ("", "files", "runs", "locks"):
            os.makedirs(os.path.join(self.home, folder), 0o700, exist_ok=True)
        self.mirror = tempfile.mkdtemp(dir=os.path.join(self.home, "runs"))
        self.scratch = tempfile.mkdtemp(prefix="clouni-", dir="/tmp")
        self.speaking = threading.Lock()
        self.unread = 0

    def serve(self) -> None:
        while True:
            signal.alarm(SILENCE_SECONDS)
            line = sys.stdin.buffer.readline()
            if not line.endswith(b"\n"):
                return
            if line.strip():
                request = json.loads(line)
                if request["type"] in ("run", "await_lock"):
                    threading.Thread(target=self.answer, args=(request,), daemon=True).start()
                else:
                    self.unread = request["size"]
                    self.answer(request)
                    while self.unread:
                        self.receive()

    def answer(self, request: Request) -> None:
        try:
            answer = {"result": getattr(self, "on_" + request["type"])(request)}
        except OSError as error:
            answer = {"error": str(error)}
        with self.speaking:
            print("\n" + json.dumps({"id": request["id"], **answer}), flush=True)

    def receive(self) -> bytes:
        signal.alarm(SILENCE_SECONDS)
        data = sys.stdin.buffer.read(min(self.unread, 1 << 16))
        if not data:
            sys.exit()
        self.unread -= len(data)
        return data

    def place(self, path: str) -> str:
        place = self.mirror + path
        os.makedirs(os.path.dirname(place), 0o700, exist_ok=True)
        return place

    def on_hello(self, _: Request) -> Request:
        return {"home": self.home, "mirror": self.mirror, "scratch": self.scratch}

    def on_folder(self, request: Request) -> None:
        os.makedirs(self.place(request["path"]), 0o700, exist_ok=True)

    def on_link(self, request: Request) -> None:
        os.symlink(self.mirror + request["target"], self.place(request["path"]))

    def on_offer(self, request: Request) -> Paths:
        """Places the files whose content is kept from an earlier run, and names the others."""
        missing = []
        for path, digest, mode in request["files"]:
            kept = os.path.join(self.home, "files", digest)
            try:
                os.utime(kept)
                os.chmod(shutil.copyfile(kept, self.place(path)), mode)
            except FileNotFoundError:
                missing.append(path)
        return missing

    def on_put(self, request: Request) -> None:
        place, digest = self.place(request["path"]), hashlib.sha256()
        with open(place + ".draft", "wb") as draft:
            while self.unread:
                data = self.receive()
                draft.write(data)
                digest.update(data)
        if request["keep"]:
            copy = shutil.copyfile(draft.name, place + ".copy")
            os.replace(copy, os.path.join(self.home, "files", digest.hexdigest()))
        os.chmod(draft.name, request["mode"])
        os.replace(draft.name, place)

    def on_get(self, request: Request) -> str:
        with open(self.mirror + request["path"], encoding="utf-8", errors="replace") as file:
            return file.read()

    def on_run(self, request: Request) -> Request:
        # Not pipes, which a command that stays in the background would keep open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            status = subprocess.call(
                request["words"],
                env={**os.environ, **dict(request["environment"])},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
            result = {"status": status}  # type: Request
            for name, file in (("stdout", stdout), ("stderr", stderr)):
                file.seek(0)
                result[name] = file.read().decode(errors="replace").strip()
        return result

    def on_await_lock(self, request: Request) -> None:
        """The runner of a run that lost its connection holds it until its steps are gone."""
        with open(request["path"], "a") as lock:
            for _ in range(10 * LOCK_SECONDS):
                with contextlib.suppress(BlockingIOError):
                    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                time.sleep(0.1)
        raise OSError("an earlier run of this cluster is still at work there")

    def clean_up(self) -> None:
        leave = ["ssh", "-F", "/dev/null", "-O", "exit", "unused", "-S"]
        exits = [
            subprocess.Popen([*leave, path], stderr=subprocess.DEVNULL)
            for path in glob.glob(os.path.join(self.scratch, "*"))
            if stat.S_ISSOCK(os.lstat(path).st_mode)
        ]
        for process in exits:
            process.wait()
        for folder in (self.mirror, self.scratch):
            shutil.rmtree(folder, ignore_errors=True)
        for path in glob.glob(os.path.join(glob.escape(self.home), "files", "*")):
            with contextlib.suppress(OSError):
                if os.stat(path).st_mtime < time.time() - KEPT_SECONDS:
                    os.remove(path)


def hang_up(*_: object) -> None:
    """Ends this connection's sshd, which has not noticed the loss. The runner's input ends too."""
    if os.getppid() != 1:
        os.kill(os.getppid(), signal.SIGTERM)
    sys.exit("clouni has gone silent")


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, hang_up)
    gateway = Gateway()
    try:
        gateway.serve()
    finally:
        signal.alarm(0)
        gateway.clean_up()
