"""Runs commands, for their output, their time or their memory."""

import os
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from .model import WorkError

SAMPLE_SECONDS = 0.02
CHARACTERS_SHOWN = 2000


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    folder: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    def output(self) -> str:
        ended = subprocess.run(
            self.argv,
            cwd=self.folder,
            env={**os.environ, **self.variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if ended.returncode != 0:
            said = (ended.stdout + ended.stderr)[-CHARACTERS_SHOWN:].strip()
            line = shlex.join(map(str, self.argv))
            raise WorkError(f"`{line}` exited with {ended.returncode}:\n{said}")
        return ended.stdout

    def timed_output(self) -> tuple[str, float]:
        start = time.perf_counter()
        said = self.output()
        return said, time.perf_counter() - start

    def seconds(self) -> float:
        return self.timed_output()[1]

    def peak_megabytes(self) -> float:
        """The PSS of the whole process tree. Sampling slows it, so never time the same run."""
        peak = 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.output)
            while wait([running], timeout=SAMPLE_SECONDS).not_done:
                peak = max(peak, _pss_of_descendants())
        running.result()
        return peak / 1e6


def _pss_of_descendants() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total
