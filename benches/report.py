"""Collects the figures, and sets their medians beside the targets as a Markdown table."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from .model import Figures
from .targets import LIMITS, SPEEDUPS

HEADER = ["Case", "Figure", "Tool", "Median", "Range", "clouni's lead", "Target", "Verdict"]


class Report:
    def __init__(self) -> None:
        # By case and figure, then by tool.
        self._samples: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
        self.skipped: list[str] = []
        self.failed: list[str] = []

    def add(self, case: str, tool: str, figures: Figures) -> None:
        for figure, value in figures.items():
            self._samples[case, figure].setdefault(tool, []).append(value)

    def lines(self) -> Iterator[str]:
        rows = [HEADER, *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        for row in rows:
            yield "| " + " | ".join(map(str.ljust, row, widths)) + " |"
        yield from (f"\nSkipped {reason}" for reason in self.skipped)
        yield from (f"\nFAILED {reason}" for reason in self.failed)

    def _rows(self) -> Iterator[list[str]]:
        for (case, figure), by_tool in self._samples.items():
            for tool, values in by_tool.items():
                spread = f"{_number(min(values))} to {_number(max(values))}"
                measured = [case, figure, tool, _number(median(values)), spread]
                yield measured + self._judge(case, figure, tool)

    def _judge(self, case: str, figure: str, tool: str) -> list[str]:
        by_tool = self._samples[case, figure]
        value = median(by_tool[tool])
        if tool == "clouni" and (limit := LIMITS.get((case, figure))):
            return ["", f"at most {limit}", _verdict(value <= limit)]
        if "clouni" in by_tool and (speedup := SPEEDUPS.get((case, figure, tool))):
            lead = value / median(by_tool["clouni"])
            return [f"{lead:.2f}x", f"{speedup}x", _verdict(lead >= speedup)]
        return ["", "", ""]


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _number(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"
