"""The command line, and the loop that takes the measurements."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .cases import CASES
from .model import UnavailableError, WorkError
from .report import Report

TOOLS = sorted({tool for case in CASES.values() for tool in case.contenders})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measures clouni beside its peers. Exits 1 if a tool fails to do its work.",
        epilog="cases:\n" + "\n".join(f"  {n:15}{case.description}" for n, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("-n", "--repeat", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="only this one; repeatable")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"unknown case `{unknown[0]}`; choose from {', '.join(CASES)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be 1 or more")
    return arguments


@contextmanager
def noting_trouble(report: Report, subject: str) -> Iterator[None]:
    try:
        yield
    except UnavailableError as reason:
        report.skipped.append(f"{subject}: {reason}")
    except WorkError as reason:
        report.failed.append(f"{subject}: {reason}")


def measure(report: Report, name: str, tools: list[str], repeat: int) -> None:
    """The tools take turns, so that a busy minute slows them all alike."""
    for turn in range(1, repeat + 1):
        working = []
        for tool in tools:
            subject = f"{name}, {tool}"
            print(f"{subject}: run {turn} of {repeat}", file=sys.stderr)
            with noting_trouble(report, subject), TemporaryDirectory(prefix="bench-") as folder:
                report.add(name, tool, CASES[name].contenders[tool](Path(folder)))
                working.append(tool)
        tools = working


def main() -> int:
    arguments = parse_arguments()
    report = Report()
    for name in arguments.cases or CASES:
        if tools := [tool for tool in CASES[name].contenders if tool in (arguments.tool or TOOLS)]:
            with noting_trouble(report, name), CASES[name].surroundings():
                measure(report, name, tools, arguments.repeat)
    print(*report.lines(), sep="\n")
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
