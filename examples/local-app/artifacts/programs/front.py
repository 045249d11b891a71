"""The web tier: shows the page, and passes `/api/visits` on to the API."""

import html

import daemon
from web import Json, call

PAGE = """<!doctype html>
<html lang="en">
<title>{greeting}</title>
<body style="font: 1.2rem system-ui; max-width: 36rem; margin: 20vh auto">
<h1>{greeting}</h1>
<p>This is visit number {visits} since {since} UTC.</p>
<p>The page asked the API, which asked the store, which keeps the count in SQLite.</p>
</body>
</html>
"""


def page(settings: Json) -> str:
    counted = call("POST", settings["api"] + "visits")
    return PAGE.format(greeting=html.escape(settings["greeting"], quote=False), **counted)


def visits(settings: Json) -> Json:
    return call("GET", settings["api"] + "visits")


if __name__ == "__main__":
    daemon.main({"GET /": page, "GET /api/visits": visits})
