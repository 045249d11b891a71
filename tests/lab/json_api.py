"""A router and a server for the lab's imitations of JSON APIs.

A service answers on port 443 of its own loopback address (see https.sh). The same routes are on
port 80 without TLS, for the lab's own tools. One request is handled at a time.
"""

import json
import re
import ssl
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    host: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body or b"{}")

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply(Exception):
    """Return or raise it. A body that is a string is sent as text, None as nothing."""

    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


Handler = Callable[..., Any]


class Router:
    def __init__(self) -> None:
        self.routes: list[tuple[list[str], re.Pattern[str], Handler]] = []

    def route(self, methods: str, pattern: str) -> Callable[[Handler], Handler]:
        """Adds a handler for "GET PUT" and a regular expression for the whole path.

        It gets the request and the expression's groups, and returns a Reply or the body of a 200.
        """

        def add(handler: Handler) -> Handler:
            self.routes.append((methods.split(), re.compile(pattern), handler))
            return handler

        return add

    def __call__(self, request: Request) -> Any:
        for methods, pattern, handler in self.routes:
            if request.method in methods and (found := pattern.fullmatch(request.path)):
                return handler(request, *(part and unquote(part) for part in found.groups()))
        # Not 404, which a client would take for an answer.
        raise Reply(501, {"error": f"the lab does not imitate {request.method} {request.path}"})


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    lock = threading.Lock()
    application: Callable[[Request], Any]

    def answer(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, self.headers["Host"], url.path, query, self.headers, body)
        with self.lock:
            reply = self.reply_to(request)
            is_text = reply.body is None or isinstance(reply.body, str)
            content = ((reply.body or "") if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(content)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def reply_to(self, request: Request) -> Reply:
        try:
            result = self.application(request)
        except Reply as reply:
            return reply
        except Exception:
            traceback.print_exc()
            return Reply(500, {"error": "the lab's imitation failed; see its log"})
        return result if isinstance(result, Reply) else Reply(200, result)

    def log_message(self, format: str, *args: Any) -> None:
        if not self.path.startswith("/_lab/"):
            super().log_message(format, *args)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Tests kill clients."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


def serve(application: Callable[[Request], Any], address: str, pem: str) -> None:
    """Serves a Router, or a function around one, for ever."""
    handler = type("Handler", (Connection,), {"application": staticmethod(application)})
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    secure = Server((address, 443), handler)
    # The handshake is left to each connection's thread, so a killed client holds up nobody.
    secure.socket = context.wrap_socket(
        secure.socket, server_side=True, do_handshake_on_connect=False
    )
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    Server((address, 80), handler).serve_forever()
