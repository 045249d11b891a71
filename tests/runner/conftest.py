"""Runners that many tests share, as a deploy's steps do."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import LOCAL, MODES, PYTHON, Json, Runner


@pytest.fixture(scope="session")
def warm() -> Iterator[Runner]:
    with Runner("warm") as runner:
        assert runner.event("ready")["mode"] == "warm", runner.event("ready")["note"]
        yield runner


@pytest.fixture(scope="session")
def plain() -> Iterator[Runner]:
    with Runner("plain") as runner:
        yield runner


@pytest.fixture(params=MODES)
def runner(request: pytest.FixtureRequest) -> Runner:
    chosen: Runner = request.getfixturevalue(request.param)
    return chosen


@pytest.fixture
def marker() -> str:
    """A number of seconds to sleep that no other process has among its arguments."""
    return f"600.{int.from_bytes(os.urandom(5))}"


@pytest.fixture(scope="session")
def sudo_hosts() -> dict[str, Json]:
    """This machine, with an interpreter that `nobody` can run, as a private runtime is not."""
    python = "/usr/bin/python3"
    try:
        subprocess.run(
            ["sudo", "-n", "-u", "nobody", python, "-V"], check=True, capture_output=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs `sudo` without a password, and /usr/bin/python3")
    return {"web": {**LOCAL, "ansible_python_interpreter": python, "ansible_pipelining": True}}


@pytest.fixture(scope="session")
def lab_hosts() -> dict[str, Json]:
    """Two SSH hosts, with no interpreter set, as clouni describes them."""
    inventory = os.environ.get("CLOUNI_LAB_INVENTORY")
    if not inventory or not Path(inventory).exists():
        pytest.skip("needs the lab's SSH hosts: run `lab hosts 2`, then the tests in `lab exec`")
    load = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))['all']))"
    lab = json.loads(subprocess.check_output([PYTHON, "-c", load, inventory]))
    common = {**lab["vars"], "ansible_pipelining": True}
    del common["ansible_python_interpreter"]
    addresses = lab["children"]["direct"]["hosts"].values()
    if len(addresses) < 2:
        pytest.skip("needs two of the lab's SSH hosts")
    return {name: common | host for name, host in zip(("web", "web2"), addresses, strict=False)}
