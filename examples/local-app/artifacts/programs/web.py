"""Just enough HTTP for the three tiers: routes that return a reply, and calls to the next tier."""

import json
import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

Json = dict[str, Any]
# From a request such as "GET /" to a function of the settings, which returns HTML or JSON.
Routes = dict[str, Callable[[Json], str | Json]]


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, routes: Routes, settings: Json) -> None:
        super().__init__(("127.0.0.1", settings.get("port", 0)), Handler)
        self.routes = routes
        self.settings = settings
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"


class Handler(BaseHTTPRequestHandler):
    server: Server

    def answer(self) -> None:
        route = self.server.routes.get(f"{self.command} {self.path.partition('?')[0]}")
        if route is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            reply = route(self.server.settings)
        except OSError as error:
            return self.send_error(HTTPStatus.BAD_GATEWAY, explain=str(error))
        if isinstance(reply, str):
            return self.send("text/html; charset=utf-8", reply)
        return self.send("application/json", json.dumps(reply))

    do_GET = do_POST = answer  # http.server looks these names up.

    def send(self, content_type: str, body: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())


def call(method: str, url: str) -> Json:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(urllib.request.Request(url, method=method), timeout=10) as reply:
        return dict(json.load(reply))
