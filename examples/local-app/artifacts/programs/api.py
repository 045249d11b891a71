"""The application tier: counts visits, and keeps nothing itself."""

import daemon
from web import Json, call


def visits(settings: Json) -> Json:
    summary = call("GET", settings["store"] + "summary")
    return {"visits": summary["count"], "since": summary["first"]}


def count_visit(settings: Json) -> Json:
    call("POST", settings["store"] + "rows")
    return visits(settings)


if __name__ == "__main__":
    daemon.main({"GET /visits": visits, "POST /visits": count_visit})
