"""Serve the folder `site` in the background, for as long as the file `url` names this server."""

import contextlib
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

FOLDER = Path(__file__).parent
RECORD = FOLDER / "url"

# Listening before the fork leaves the caller nothing to wait for.
handler = partial(SimpleHTTPRequestHandler, directory=str(FOLDER / "site"))
server = ThreadingTCPServer(("127.0.0.1", 0), handler)
server.daemon_threads = True
server.timeout = 0.2
url = f"http://127.0.0.1:{server.server_address[1]}/"
RECORD.write_text(url)

if os.fork() == 0:
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    with contextlib.suppress(FileNotFoundError):
        while RECORD.read_text() == url:
            server.handle_request()
