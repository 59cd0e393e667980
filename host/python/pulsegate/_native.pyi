"""The Rust half. Records cross as JSON text, and options as a dictionary with these further keys:

- `kernel`, `inputs`, and `in_memory`: pairs of a name and the bytes or columns that it stands for;
- `warnings`: a list that the job's warnings are added to;
- `preloaded` and `share`, for one part of many.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, final

from numpy.typing import NDArray

__all__ = [
    "STATUSES",
    "VERSION",
    "Error",
    "Preloaded",
    "RefusedError",
    "StoppedError",
    "check_output",
    "conditions_files",
    "crosscheck",
    "describe",
    "divide",
    "generate",
    "main",
    "merge",
    "report",
    "run",
    "survey",
    "unpack",
    "write_file",
]

VERSION: str
# The text of each combination of status bits.
STATUSES: list[str]

# A name, the values, the labels or offsets if there are any, and which rows have no value.
_Column: TypeAlias = tuple[str, NDArray[Any], list[str] | NDArray[Any] | None, NDArray[Any] | None]

class Error(Exception): ...
class RefusedError(Error): ...
class StoppedError(Error): ...

@final
class Preloaded:
    def __new__(cls, options: dict[str, Any]) -> Self: ...

def main(arguments: Sequence[str]) -> int: ...
def run(options: dict[str, Any]) -> tuple[list[list[_Column]], str]: ...
def unpack(options: dict[str, Any]) -> tuple[list[list[_Column]], str]: ...
def crosscheck(options: dict[str, Any]) -> tuple[str, str]: ...
def generate(options: dict[str, Any]) -> str: ...
def survey(options: dict[str, Any]) -> str: ...
def conditions_files(options: dict[str, Any]) -> list[Path]: ...
def divide(surveys: Sequence[str]) -> list[list[str]]: ...
def merge(first: str, others: Sequence[str], left_out: Sequence[str]) -> str: ...
def check_output(crosscheck: str, path: str | PathLike[str]) -> None: ...
def describe(crosscheck: str) -> str: ...
def report(crosscheck: str) -> str: ...
def write_file(path: str | PathLike[str], data: bytes) -> None: ...
