"""What a case is, and the two ways in which it can give no figure."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

# By name, which ends with the unit: {"deploy, s": 1.9}.
Figures = dict[str, float]
# Does the work once, in the given empty folder, and checks that it was done.
Contender = Callable[[Path], Figures]


@dataclass(frozen=True)
class Case:
    description: str
    contenders: Mapping[str, Contender]
    surroundings: Callable[[], AbstractContextManager[None]] = nullcontext


class UnavailableError(Exception):
    """This machine lacks something, so the measurement is skipped."""


class WorkError(Exception):
    """A command failed, or did not do its work."""
