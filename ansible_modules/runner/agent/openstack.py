# SPDX-License-Identifier: GPL-3.0-or-later
"""Imports openstacksdk once, and shares tokens and endpoint discovery between module runs."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import gc
import importlib
import os
import pickle
import tempfile
import threading
import time
from typing import Any, Iterable, Iterator

from . import processes

_SERVICES = ("compute", "network", "image")
_PREFETCH_TIMEOUT = 10


class OpenStack:
    def __init__(self, unrelated: Iterable[int]) -> None:
        """`unrelated` are the agent's descriptors, which the prefetching child must not hold."""
        self._folder = os.getcwd()
        self._store = _anonymous_file()
        gc.disable()  # An import makes little garbage, and the collector would double its time.
        try:
            self._sdk: Any = importlib.import_module("openstack")
            self._connect = self._sdk.connect
            # Connecting sends nothing, but loads the SDK's plugins and defaults.
            with contextlib.suppress(Exception):
                self._connect().config.get_session()
        finally:
            gc.freeze()
            gc.enable()
        processes.fork(self._prefetch, close=unrelated)

    def attach(self) -> None:
        """Called in a module's process, before the module."""
        # On import, the SDK puts the working directory into its lists of configuration files.
        for value in vars(self._sdk.config.loader).values():
            if isinstance(value, list):
                value[:] = map(self._in_working_directory, value)
        self._sdk.connect = self._connect_shared

    def _in_working_directory(self, path: object) -> object:
        if isinstance(path, str) and self._folder in (path, os.path.dirname(path)):
            return os.getcwd() + path[len(self._folder) :]
        return path

    def _prefetch(self) -> int:
        """Runs while Ansible is still loading. Any error is met again by the first module."""
        with contextlib.suppress(Exception):
            connection = self._connect(api_timeout=_PREFETCH_TIMEOUT)
            self._log_in(connection.session)
            threads = [
                threading.Thread(target=_discover, args=(connection, service))
                for service in _SERVICES
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self._save(connection.session)
        return 0

    def _connect_shared(self, *args: Any, **kwargs: Any) -> Any:
        connection = self._connect(*args, **kwargs)
        # The SDK would log in on the first request, so that is where a failure belongs.
        session = connection.config.get_session()
        if session.auth and session.auth.get_cache_id():
            get_access = session.auth.get_access

            def first_access(*args: Any, **kwargs: Any) -> Any:
                del session.auth.get_access
                self._log_in(session)
                atexit.register(self._save, session)
                return get_access(*args, **kwargs)

            session.auth.get_access = first_access
        return connection

    def _log_in(self, session: Any) -> None:
        """Holds the lock meanwhile, so that modules that start together ask only once."""
        began = time.monotonic()
        with self._shared(session) as login:
            session.auth.set_auth_state(login["token"])
            session._discovery_cache.update(login["discovery"])
            if login["failed_at"] > began:
                return  # Those that waited for a failure do not then fail one after another.
            try:
                session.auth.get_access(session)  # Renews a token that is about to expire.
            except Exception:
                login["failed_at"] = time.monotonic()
                raise
            login["token"] = session.auth.get_auth_state()

    def _save(self, session: Any) -> None:
        with self._shared(session) as login:
            login["discovery"].update(session._discovery_cache)
            login["token"] = session.auth.get_auth_state() or login["token"]

    @contextlib.contextmanager
    def _shared(self, session: Any) -> Iterator[dict[str, Any]]:
        """What is known for the session's credentials."""
        fcntl.lockf(self._store, fcntl.LOCK_EX)
        stored = os.pread(self._store, os.fstat(self._store).st_size, 0)
        logins = pickle.loads(stored) if stored else {}
        unknown: dict[str, Any] = {"token": None, "discovery": {}, "failed_at": 0.0}
        try:
            yield logins.setdefault(session.auth.get_cache_id(), unknown)
        finally:
            os.pwrite(self._store, pickle.dumps(logins), 0)
            fcntl.lockf(self._store, fcntl.LOCK_UN)


def _discover(connection: Any, service: str) -> None:
    with contextlib.suppress(Exception):
        getattr(connection, service)


def _anonymous_file() -> int:
    """Tokens stay in memory where the system allows it, and never have a path."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("clouni-openstack")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
