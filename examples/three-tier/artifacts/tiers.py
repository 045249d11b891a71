"""One tier of a visit counter: tiers.py database|web|balancer PORT UPSTREAM_PORT [UPSTREAM]..."""

import itertools
import socket
import sqlite3
import sys
import urllib.request
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TIER, PORT, UPSTREAM_PORT, *ADDRESSES = sys.argv[1:]
UPSTREAMS = itertools.cycle(ADDRESSES)


def ask_upstream() -> str:
    """Asks each of the next tier's servers in turn."""
    with urllib.request.urlopen(f"http://{next(UPSTREAMS)}:{UPSTREAM_PORT}/", timeout=10) as answer:
        return str(answer.read().decode())


def count_visit() -> str:
    with closing(sqlite3.connect("visits.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS visits (at DEFAULT CURRENT_TIMESTAMP)")
        return str(database.execute("INSERT INTO visits DEFAULT VALUES").lastrowid)


def page() -> str:
    return f"Visit {ask_upstream()}, served by {socket.gethostname()}\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = {"database": count_visit, "web": page, "balancer": ask_upstream}[TIER]().encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("", int(PORT)), Handler).serve_forever()
