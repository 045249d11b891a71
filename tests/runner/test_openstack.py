"""Sharing a login between cloud modules, against a small imitation of OpenStack on loopback."""

from __future__ import annotations

import datetime
import json
import os
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import PYTHON, Json, Runner, Step, play, write

LIST = play("""
- openstack.cloud.resources: {service: image, type: image}
  register: clouni_result
""")
IDENTIFY = play("- {clouni.clouni.openstack_identity: {}, register: clouni_result}")


class Cloud(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: Counter[str] = Counter()
        self.lifetime = datetime.timedelta(hours=1)

    def auth(self, user: str) -> Json:
        return {
            "auth_url": f"{self.url}/v3",
            "user_id": user,
            "password": "a-password",
            "project_id": "p1",
        }


class _Handler(BaseHTTPRequestHandler):
    server: Cloud

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = {"interface": "public", "url": f"{self.server.url}/image"}
        token = {
            "methods": ["password"],
            "expires_at": (datetime.datetime.now(datetime.UTC) + self.server.lifetime).isoformat(),
            "user": {"id": request["auth"]["identity"]["password"]["user"]["id"]},
            "project": {"id": "p1", "name": "p", "domain": {"id": "d", "name": "d"}},
            "catalog": [{"type": "image", "endpoints": [endpoint]}],
        }
        self._reply({"token": token})

    def do_GET(self) -> None:
        link = {"rel": "self", "href": f"{self.server.url}/image/v2"}
        versions = {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]}
        self._reply({"images": [{"id": "n1"}]} if "images" in self.path else versions)

    def _reply(self, content: Json) -> None:
        self.server.requests[self.path.rstrip("/")] += 1
        self.send_response(200)
        self.send_header("X-Subject-Token", "token")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@pytest.fixture
def cloud(monkeypatch: pytest.MonkeyPatch) -> Iterator[Cloud]:
    find = "import importlib.util as u; assert u.find_spec('openstack')"
    if subprocess.run([PYTHON, "-c", find], capture_output=True).returncode:
        pytest.skip("needs openstacksdk in the runtime")
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Cloud() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def ambient(cloud: Cloud) -> dict[str, str]:
    settings = {**cloud.auth("ambient"), "auth_type": "v3password"}
    return {f"OS_{name.upper()}": value for name, value in settings.items()}


def test_one_login_serves_every_step(cloud: Cloud, tmp_path: Path) -> None:
    with Runner("warm", "--preload", "openstack", env=ambient(cloud)) as runner:
        identity = runner.run(Step(tmp_path / "id", IDENTIFY))["hosts"]["web"]["result"]["identity"]
        runner.facts(Step(tmp_path / "first", LIST))
        discoveries = cloud.requests["/image"]
        for number in [runner.start(Step(tmp_path / str(index), LIST)) for index in range(3)]:
            assert runner.finish(number)["hosts"]["web"]["result"]["resources"][0]["id"] == "n1"
    url = f"{cloud.url}/v3"
    assert identity == {"auth_url": url, "project_id": "p1", "user_id": "ambient", "region": None}
    assert (cloud.requests["/v3/auth/tokens"], cloud.requests["/image/v2/images"]) == (1, 4)
    assert cloud.requests["/image"] == discoveries > 0


def test_an_expiring_token_is_renewed_once(cloud: Cloud, tmp_path: Path) -> None:
    cloud.lifetime = datetime.timedelta(seconds=1)
    with Runner("warm", env=ambient(cloud)) as runner:
        runner.facts(Step(tmp_path / "first", LIST))
        cloud.lifetime = datetime.timedelta(hours=1)
        runner.facts(Step(tmp_path / "second", LIST))
        logins = cloud.requests["/v3/auth/tokens"]
        runner.facts(Step(tmp_path / "third", LIST))
    assert cloud.requests["/v3/auth/tokens"] == logins > 1


def test_other_credentials_get_their_own_login(cloud: Cloud, tmp_path: Path) -> None:
    task = "- {clouni.clouni.openstack_identity: {cloud: near}, register: clouni_result}"
    step = Step(tmp_path, play(task))
    near = {"auth": cloud.auth("other"), "auth_type": "v3password"}
    write(step.work, {"clouds.yaml": json.dumps({"clouds": {"near": near}})})
    with Runner("warm", "--preload", "openstack", env=ambient(cloud)) as runner:
        assert runner.run(step)["hosts"]["web"]["result"]["identity"]["user_id"] == "other"


@pytest.mark.usefixtures("cloud")
def test_missing_credentials_are_named(tmp_path: Path) -> None:
    write(tmp_path, {"clouds.yaml": "clouds: {}"})
    env = {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml")}
    with Runner("warm", "--preload", "openstack", env=env) as runner:
        (failure,) = runner.run(Step(tmp_path, IDENTIFY))["failures"]
    assert "no OpenStack credentials" in failure["message"]
