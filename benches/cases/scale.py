"""How a deploy's time and memory grow with the number of nodes."""

from pathlib import Path

from ..model import Case, Figures
from ..workload import Workload
from .local import deploy, peak_megabytes


def _measure(parent: Path, nodes: int) -> tuple[float, float]:
    folder = parent / str(nodes)
    folder.mkdir()
    work = Workload(folder / "work", nodes)
    seconds = deploy(folder, work).seconds()
    work.check_here()
    return seconds, peak_megabytes(folder, nodes)


def clouni(folder: Path) -> Figures:
    small, small_memory = _measure(folder, 100)
    large, large_memory = _measure(folder, 1_000)
    return {
        "100 nodes, s": small,
        "1,000 nodes, s": large,
        "1,000 nodes, times that of 100": large / small,
        "100 nodes, peak PSS, MB": small_memory,
        "1,000 nodes, peak PSS, MB": large_memory,
    }


CASE = Case("100 and 1,000 independent nodes, deployed on this machine", {"clouni": clouni})
