"""Where things are. `benches/run` sets the variables."""

import os
from pathlib import Path

FILES = Path(__file__).with_name("files")
EXAMPLES = Path(__file__).parents[1] / "examples"
LAB = Path(__file__).parents[1] / "tests/lab/lab"
TARGET = Path(os.environ["CARGO_TARGET_DIR"]).absolute()
CLOUNI = TARGET / "release/clouni"
PEERS = TARGET / "bench"
RUNTIME_BIN = Path(os.environ["CLOUNI_RUNTIME"]) / "bin"
