"""How planning grows with the size of a template."""

import json
from pathlib import Path

from .. import tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..workload import Workload


def _checked_plan(folder: Path, nodes: int, chained: bool) -> Command:
    template = Workload(folder / "work", nodes, chained=chained).template_for_clouni(folder)
    plan = tools.clouni(folder, "plan", "--json", "-c", "bench", "-t", template)
    planned = {change["node"] for change in json.loads(plan.output())["changes"]}
    if len(planned) < nodes:
        raise WorkError(f"the plan names {len(planned)} of {nodes} nodes")
    return plan


def clouni(folder: Path) -> Figures:
    figures: Figures = {}
    for shape in ("chain", "fan"):
        small = _checked_plan(folder, 1_000, shape == "chain").seconds()
        plan = _checked_plan(folder, 10_000, shape == "chain")
        large = plan.seconds()
        figures |= {
            f"{shape} of 1,000, s": small,
            f"{shape} of 10,000, s": large,
            f"{shape} of 10,000, times that of 1,000": large / small,
            f"{shape} of 10,000, peak PSS, MB": plan.peak_megabytes(),
        }
    return figures


CASE = Case("the plan for 1,000 and 10,000 nodes, as a chain and as a fan", {"clouni": clouni})
