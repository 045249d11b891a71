# SPDX-License-Identifier: GPL-3.0-or-later
"""Sends the commands of `local` and `ssh` connections to an agent, where that changes nothing."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import socket
import sys
from typing import Any, NamedTuple

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from ansible_collections.clouni.clouni.plugins.plugin_utils import channel
from ansible_collections.clouni.clouni.plugins.plugin_utils.patching import Wrapper, around

from ..agent import chores, wire
from ..broker import BOOTSTRAP, Target, local_target
from . import turns
from .payloads import Built, Payloads

Result = tuple[int, bytes, bytes]

# An interpreter, or the SDK, reads these as it starts, so a fork would miss them.
_READ_AT_START = re.compile(r"PYTHON|LD_|DYLD_|LC_|LANG|HOME=|XDG_|OPENSSL_|GLIBC_")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_USUAL_SUDO_FLAGS = {"-H", "-S", "-n"}
# Relaying buffers a whole file, and beyond this size starting `sftp` is the lesser cost.
_LARGEST_RELAYED_FILE = 4 << 20
_START_PATIENCE = 30


def _unreachable(connection: Any, reason: str) -> Any:
    """In the words of Ansible's own `ssh` connection."""
    shown = "<error censored due to no log>" if connection._play_context.no_log else reason
    return AnsibleConnectionFailure(f"Failed to connect to the host via ssh: {shown}")


class _Route(NamedTuple):
    """How to run a shell command as the user that a task needs."""

    connection: Any
    ssh: list[str] | None
    become: Any

    def target(self, interpreter: str | None, sdk: str = "") -> Target:
        if interpreter and not self.ssh and not self.become:
            return local_target(interpreter, sdk)
        command = _agent_command(interpreter)
        becoming = None
        if self.become:
            command = self._as_become_user(command)
            options = ("become_exe", "become_flags", "become_user")
            becoming = [self.become.get_option(option) for option in options]
        argv = ["/bin/sh", "-c", command]
        if self.ssh:
            argv = [*self.ssh, shlex.join(argv)]
        host = self.ssh[-1] if self.ssh else None
        return Target(json.dumps([self.ssh, becoming]), host, interpreter, "", argv)

    def _as_become_user(self, command: str) -> str:
        """Leaves the plugin's marker as it was, for the case that Ansible's command is used."""
        marker = self.become._id, self.become.success
        wrapped: str = self.become.build_become_command(command, self.connection._shell)
        self.become._id, self.become.success = marker
        return wrapped


def install(address: str, payloads: Payloads) -> None:
    local = sys.modules["ansible.plugins.connection.local"].Connection
    ssh = sys.modules["ansible.plugins.connection.ssh"].Connection
    for plugin in (local, ssh):
        for method in ("exec_command", "put_file", "fetch_file"):
            around(plugin, method)(_out_of_turn)

    @around(ActionBase, "_low_level_execute_command")
    def remember(execute: Wrapper, action: Any, cmd: str, *args: Any, **kwargs: Any) -> Any:
        """A connection only gets the command when it is wrapped in `sudo` and a shell."""
        is_usual = not args and not kwargs.get("executable") and not kwargs.get("chdir")
        action._connection.clouni_command = cmd if is_usual else None
        try:
            return execute(action, cmd, *args, **kwargs)
        finally:
            action._connection.clouni_command = None

    def exec_command(
        stock: Wrapper,
        connection: Any,
        cmd: str,
        in_data: bytes | None = None,
        sudoable: bool = True,
    ) -> Any:
        command = getattr(connection, "clouni_command", None)
        become = connection.become
        becomes = bool(become and become.success and become.success in cmd)
        result = None
        if command and type(connection) in (local, ssh) and (route := _route(connection, becomes)):
            if module := payloads.find(in_data):
                result = _run_module(address, route, command, module)
            # `raw` and `script` get a terminal from Ansible, and may depend on it.
            wants_terminal = route.ssh and sudoable and not in_data and "AnsiballZ_" not in command
            if result is None and (route.ssh or route.become) and not wants_terminal:
                request = {"type": "command", "command": command, "is_chore": not sudoable}
                result = _call(address, route, route.target(None), request, in_data or b"")
            if not route.ssh and not sudoable:
                cmd = command  # Ansible's own `mkdir` and the like need no second shell.
                if result is None and (output := chores.do(command)) is not None:
                    result = 0, output, b""
        return result or stock(connection, cmd, in_data=in_data, sudoable=sudoable)

    around(local, "exec_command")(exec_command)
    around(ssh, "exec_command")(exec_command)

    @around(local, "is_pipelining_enabled")
    def pipeline(stock: Wrapper, connection: Any, wrap_async: bool = False) -> Any:
        wants_file = wrap_async or constants.DEFAULT_KEEP_REMOTE_FILES
        if type(connection) is not local or wants_file:
            return stock(connection, wrap_async)
        return bool(_route(connection, bool(connection.become))) or stock(connection, wrap_async)

    @around(ssh, "put_file")
    def put_file(stock: Wrapper, connection: Any, in_path: str, out_path: str) -> Any:
        route = _route(connection, becomes=False) if type(connection) is ssh else None
        result = None
        if route and os.path.isfile(in_path) and os.stat(in_path).st_size <= _LARGEST_RELAYED_FILE:
            mode = os.stat(in_path).st_mode & 0o777 | 0o200
            request = {"type": "put", "path": os.fsdecode(out_path), "mode": mode}
            with open(in_path, "rb") as file:
                result = _call(address, route, route.target(None), request, file.read())
        return result or stock(connection, in_path, out_path)

    @around(ssh, "reset")
    def reset(stock: Wrapper, connection: Any) -> None:
        _reset(address, _ssh_host(connection))
        stock(connection)


def _out_of_turn(stock: Wrapper, *args: Any, **kwargs: Any) -> Any:
    with turns.waiting():
        return stock(*args, **kwargs)


def _route(connection: Any, becomes: bool) -> _Route | None:
    """None for anything that needs a password, a terminal or a shell of another kind."""
    is_ssh = connection.transport == "ssh"
    become = connection.become if becomes else None
    if connection._shell.SHELL_FAMILY != "sh" or connection._play_context.executable != "/bin/sh":
        return None
    if become and (
        become.ansible_name != "ansible.builtin.sudo"
        or become.get_option("become_pass")
        or set((become.get_option("become_flags") or "").split()) != _USUAL_SUDO_FLAGS
        or (become.has_option("sudo_chdir") and become.get_option("sudo_chdir"))
    ):
        return None
    if not is_ssh:
        connection._connect()
        return _Route(connection, None, become)
    unusual = ("password", "private_key", "pkcs11_provider", "reconnection_retries")
    if any(map(connection.get_option, unusual)) or connection._play_context.password:
        return None
    if connection._is_tty_requested():
        return None
    connection.host = _ssh_host(connection)
    argv = connection._build_command(
        connection.get_option("ssh_executable"), "ssh", connection.host
    )
    return _Route(connection, [os.fsdecode(word) for word in argv], become)


def _ssh_host(connection: Any) -> str:
    return str(connection.get_option("host") or connection._play_context.remote_addr)


def _agent_command(interpreter: str | None) -> str:
    if interpreter:
        return shlex.join(["exec", interpreter, "-c", BOOTSTRAP])
    # In the order of Ansible's discovery, so that the same agent can run the modules.
    candidates = shlex.join(constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK"))
    start = f'exec "$python" -c {shlex.quote(BOOTSTRAP)}'
    return f'for python in {candidates}; do command -v "$python" && {start}; done'


def _run_module(address: str, route: _Route, command: str, module: Built) -> Result | None:
    """`command` is `NAME=VALUE ... INTERPRETER`, with the module on its standard input."""
    try:
        *assignments, interpreter = shlex.split(command)
    except ValueError:
        return None
    is_plain = os.path.isabs(interpreter) and command.endswith(shlex.quote(interpreter))
    if not is_plain or not all(map(_ASSIGNMENT.match, assignments)):
        return None
    if any(map(_READ_AT_START.match, assignments)):
        return None
    environment = dict(word.split("=", 1) for word in assignments)
    request = {
        "type": "module",
        "payload": module.payload,
        "environment": environment,
        "leaves_no_trace": module.leaves_no_trace,
    }
    target = route.target(interpreter, module.sdk)
    return _call(address, route, target, request, module.invocation)


@turns.waiting()
def _call(
    address: str, route: _Route, target: Target, request: wire.Header, body: bytes
) -> Result | None:
    """None if nothing was run, so that another way may be tried."""
    connection = route.connection
    call = _open(address, route, target, request.get("payload"))
    if call is None:
        return None
    cwd = None if route.ssh else os.path.abspath(os.fsdecode(connection.cwd or "."))
    with call:
        subject = request.get("command") or request.get("path") or target.interpreter
        message = f"AGENT {request['type']} {subject}"
        Display().vvv(message, host=connection._play_context.remote_addr)
        channel.required().share(call)
        try:
            wire.send(call, {**request, "cwd": cwd}, body)
            answer, output = wire.receive(call)
        except ConnectionError as error:
            if route.ssh:
                raise _unreachable(connection, "the connection closed during a task") from error
            return 1, b"", b"the process that ran the module was killed"
    if answer["type"] != "result":
        return None
    return answer["status"], output[: answer["stdout_size"]], output[answer["stdout_size"] :]


def _open(address: str, route: _Route, target: Target, payload: str | None) -> socket.socket | None:
    """Asks for nothing until the agent has answered: a dead one is then safe to replace."""
    patience = _START_PATIENCE + (route.connection.get_option("timeout") if route.ssh else 0)
    for _attempt in range(2):
        with contextlib.ExitStack() as cleanup:
            call = cleanup.enter_context(socket.socket(socket.AF_UNIX))
            try:
                call.connect(address)
                call.settimeout(patience)
                wire.send(call, {"type": "call", "target": target, "payload": payload})
                answer, _ = wire.receive(call)
            except TimeoutError:
                _reset(address, target.host)
                return None
            except OSError:
                continue
            if answer["type"] == "unreachable":
                raise _unreachable(route.connection, answer["reason"])
            if answer["type"] != "ready":
                return None
            call.settimeout(None)
            cleanup.pop_all()
            return call
    return None


def _reset(address: str, host: str | None) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as broker:
        broker.connect(address)
        wire.send(broker, {"type": "reset", "host": host})
        wire.receive(broker)
