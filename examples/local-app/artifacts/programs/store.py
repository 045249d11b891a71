"""The data tier: keeps the visits in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import daemon
from web import Json


@contextmanager
def database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("visits.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS visits (at DEFAULT CURRENT_TIMESTAMP)")
        yield connection


def add_visit(_settings: Json) -> Json:
    with database() as visits:
        return {"id": visits.execute("INSERT INTO visits DEFAULT VALUES").lastrowid}


def summarize(_settings: Json) -> Json:
    with database() as visits:
        count, first = visits.execute("SELECT count(*), min(at) FROM visits").fetchone()
    return {"count": count, "first": first}


if __name__ == "__main__":
    daemon.main({"POST /rows": add_visit, "GET /summary": summarize})
