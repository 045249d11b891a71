"""The static check of an ordinary template."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import tools
from ..command import Command
from ..model import Case, Figures, WorkError
from ..workload import Workload

NODES = 10


def _validate(folder: Path, tool: Callable[[Path, str, str], Command]) -> Figures:
    template = Workload(folder / "work", NODES, chained=True).template_for_xopera(folder)
    broken = folder / "broken.yaml"
    broken.write_text(template.read_text().replace("type: bench.nodes.Work", "type: Missing"))
    # This proves that the tool reads the template, and brings it into the page cache.
    try:
        tool(folder, "validate", broken.name).output()
    except WorkError:
        return {"validate, s": tool(folder, "validate", template.name).seconds()}
    raise WorkError("a template with an unknown type passed as valid")


CASE = Case(
    f"validation of a template of {NODES} software nodes",
    {tool.__name__: partial(_validate, tool=tool) for tool in (tools.clouni, tools.xopera)},
)
