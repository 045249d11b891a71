# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a TOSCA script artifact on the target host. Python 3.8 and later."""

from __future__ import annotations

import base64
import codecs
import contextlib
import glob
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from typing import IO, Any

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: script
short_description: Run a shell or Python script with TOSCA's inputs and outputs
description:
  - Runs a local script on the host, in a fresh folder, with the variables as its environment.
  - The interpreter comes from the shebang, else from the extension C(.py), else it is bash or sh.
    A byte order mark and CRLF line ends are removed.
  - The folder is removed afterwards, unless the script left a process running.
  - Skipped in check mode.
author: The clouni contributors
options:
  src:
    description: The local script.
    type: str
    required: true
  variables:
    description: Environment variables. Strings are passed as they are, other values as JSON.
    type: dict
    default: {}
  files:
    description: Local files and folders to place in the working folder under their base names.
    type: list
    elements: str
"""

EXAMPLES = """
- name: Configure the database
  clouni.clouni.script:
    src: configure.sh
    variables:
      port: 5432
    files:
      - schema.sql
"""

RETURN = """
outputs:
  description:
    - The variables that a shell script exported, if new or changed.
    - The C(NAME=VALUE) lines that any script wrote to the file named by C(CLOUNI_OUTPUTS).
  type: dict
  returned: success
rc:
  description: The script's exit status.
  type: int
  returned: when the script ran
stdout:
  description: The script's standard output.
  type: str
  returned: when the script ran
stderr:
  description: The script's standard error.
  type: str
  returned: when the script ran
"""

# By this the runner finds the folders of a module that it has killed.
FOLDER_PREFIX = f"clouni-script-{os.getpid()}-"
SHELLS = {"sh", "bash", "dash", "ash", "ksh"}
SHELL_VARIABLES = {"_", "PWD", "OLDPWD", "SHLVL"}
END_OF_DUMP = b"\0\0"

# Sources the script, so that its exports can be read. The alias and the last dump are for
# scripts that replace the trap with one of their own.
SHELL_WRAPPER = (
    "__clouni_dump() {{ {{ /usr/bin/env -0; printf '\\0'; }} >{pipe} || :; }} 2>/dev/null; "
    '__clouni_exit() {{ {{ set -- "${{1:-$?}}"; set +x; }} 2>/dev/null; '
    '__clouni_dump; \\exit "$1"; }}; '
    '[ -z "${{BASH_VERSION-}}" ] || shopt -s expand_aliases; alias exit=__clouni_exit; '
    "trap '{{ __clouni_dump; }} 2>/dev/null' EXIT; "
    '__clouni_dump; . "$0"; {{ set -- $?; set +x; }} 2>/dev/null; __clouni_exit "$1"'
)


class ScriptError(Exception):
    """The script cannot be started."""


class QuietModule(AnsibleModule):
    """Keeps the variables out of syslog. `no_log` would also blank them in the outputs."""

    def _log_invocation(self) -> None:
        pass


class Exports:
    """Reads a shell's environment through a named pipe, since it may hold secrets."""

    def __init__(self, path: str) -> None:
        os.mkfifo(path, 0o600)
        self._pipe = os.open(path, os.O_RDWR)
        self._stop = os.urandom(16).hex().encode()
        self._received = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        while self._stop not in self._received:
            self._received += os.read(self._pipe, 65536)

    def changed(self) -> dict[str, str]:
        os.write(self._pipe, self._stop)
        self._reader.join()
        dumps = self._received.partition(self._stop)[0].split(END_OF_DUMP)[:-1]
        if not dumps:
            return {}
        before, after = (pairs(text(dump).split("\0")) for dump in (dumps[0], dumps[-1]))
        return {
            name: value
            for name, value in after.items()
            if before.get(name) != value
            and name not in SHELL_VARIABLES
            and not name.startswith("BASH_FUNC_")
        }


def text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def pairs(lines: list[str]) -> dict[str, str]:
    split = (line.partition("=") for line in lines)
    return {name: value for name, equals, value in split if name and equals}


def normalised(name: str, content: bytes) -> bytes:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ScriptError(f"`{name}` is encoded as UTF-16; save it as UTF-8")
    if content.startswith(codecs.BOM_UTF8):
        content = content[len(codecs.BOM_UTF8) :]
    if content.partition(b"\n")[0].endswith(b"\r"):
        content = content.replace(b"\r\n", b"\n")
    return content


def interpreter(name: str, content: bytes) -> list[str]:
    shebang = text(content.partition(b"\n")[0][2:]).split() if content.startswith(b"#!") else []
    if shebang:
        return shebang
    if name.endswith(".py"):
        return [sys.executable]
    return [shutil.which("bash") or "/bin/sh"]


def is_shell(command: list[str]) -> bool:
    programs = (os.path.basename(word) for word in command if not word.startswith("-"))
    return next((program for program in programs if program != "env"), None) in SHELLS


def environment(variables: dict[str, str]) -> dict[bytes, bytes]:
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise ScriptError(
                f"`{name}` cannot be an environment variable: "
                "its name is empty or holds `=`, or it holds a NUL character"
            )
    given = {
        name.encode(): value.encode("utf-8", "surrogateescape") for name, value in variables.items()
    }
    return {**os.environb, **given}


def unpack(path: str, folder: str) -> None:
    with tarfile.open(path) as archive:
        for member in archive:
            target = os.path.join(folder, member.name)
            if member.isdir():
                os.makedirs(target, exist_ok=True)
            elif content := archive.extractfile(member):
                with open(target, "wb") as file:
                    shutil.copyfileobj(content, file)
                os.chmod(target, member.mode & 0o777)


def is_in_use(folder: str, process_group: int) -> bool:
    with contextlib.suppress(OSError):
        os.killpg(process_group, 0)
        return True
    for link in glob.glob("/proc/[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if (os.readlink(link) + os.sep).startswith(folder + os.sep):
                return True
    return False


def written(file: IO[bytes]) -> str:
    """Reads without moving the offset, which a background service may share."""
    return text(os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0))


def run(params: dict[str, Any], private: str, cleanup: contextlib.ExitStack) -> dict[str, Any]:
    name = params["src"]
    content = normalised(name, base64.b64decode(params["_content"]))
    folder = os.path.realpath(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    if params["_archive"]:
        unpack(params["_archive"], folder)
    script, outputs, pipe = (
        os.path.join(folder, name),
        os.path.join(private, "outputs"),
        os.path.join(private, "exports"),
    )
    with open(script, "wb") as file, open(outputs, "wb"):
        file.write(content)
    os.chmod(script, 0o700)

    command = interpreter(name, content)
    exports = Exports(pipe)
    if is_shell(command):
        command = [word for word in command if word not in ("-", "--")]
        command += ["-c", SHELL_WRAPPER.format(pipe=shlex.quote(pipe))]
    # Files, not pipes: a service that the script leaves behind may keep writing to them.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                [*command, script],
                cwd=folder,
                env=environment({**params["variables"], "PWD": folder, "CLOUNI_OUTPUTS": outputs}),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise ScriptError(f"cannot run `{name}` with `{command[0]}`: {error}") from error
        status = process.wait()
        result = {"rc": status, "stdout": written(stdout), "stderr": written(stderr)}
    if is_in_use(folder, process.pid):
        cleanup.pop_all()
    values = exports.changed()
    with contextlib.suppress(FileNotFoundError), open(outputs, "rb") as lines:
        values.update(pairs(text(lines.read()).replace("\r\n", "\n").split("\n")))
    return {**result, "outputs": values}


def main() -> None:
    module = QuietModule(
        argument_spec={
            "src": {"type": "str", "required": True},
            "variables": {"type": "dict", "default": {}},
            "_content": {"type": "str", "required": True},
            "_archive": {"type": "str"},
        }
    )
    try:
        outputs = tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX)
        with outputs as private, contextlib.ExitStack() as cleanup:
            result = run(module.params, private, cleanup)
    except ScriptError as error:
        module.fail_json(msg=str(error))
    if result["rc"] != 0:
        del result["outputs"]
        message = f"`{module.params['src']}` exited with status {result['rc']}"
        module.fail_json(msg=message, changed=True, **result)
    module.exit_json(changed=True, **result)


if __name__ == "__main__":
    main()
