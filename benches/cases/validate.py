"""The static check of an ordinary template."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from .. import tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..workload import Workload

NODES = 10
REPEATS = 9
TOOLS = (tools.clouni, tools.xopera, tools.tosca_parser)


def _validate(folder: Path, tool: Callable[[Path, str, str], Command]) -> Figures:
    template = Workload(folder / "work", NODES, chained=True).template_for_xopera(folder)
    broken = folder / "broken.yaml"
    broken.write_text(template.read_text().replace("type: bench.nodes.Work", "type: Missing"))
    # This proves that the tool reads the template, and brings it into the page cache.
    try:
        tool(folder, "validate", broken.name).output()
    except WorkError:
        valid = tool(folder, "validate", template.name)
        return {"validate, s": median(valid.seconds() for _ in range(REPEATS))}
    raise WorkError("a template with an unknown type passed as valid")


CASE = Case(
    f"validation of a template of {NODES} software nodes",
    {tool.__name__: partial(_validate, tool=tool) for tool in TOOLS},
)
