"""The parts' results, joined."""

import pathlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._codes import Codes
from .._crosscheck import Crosscheck
from .._table import Table
from .._warnings import PulsegateWarning, losses


class FailedFileWarning(PulsegateWarning):
    """A file was left out, and the others were done."""


class _Account:
    summary: dict[str, Any]
    failures: dict[str, str]
    """The files that were left out, each with the cause."""
    parts: int
    """How many parts the other files were cut into."""
    reused: int
    """How many of those the checkpoint had."""

    @property
    def is_clean(self) -> bool:
        """Whether no file failed, nothing was damaged, and every row has a result."""
        return not self.failures and not losses(self.summary)


class RunResult(_Account, Table):
    """A `pulsegate.Table`, with `failures`, `parts`, `reused` and `files`."""

    files: list[pathlib.Path]
    """With `output`: the tables that hold the rows, in order."""


class CrosscheckResult(_Account, Crosscheck):
    """A `pulsegate.Crosscheck` of the files that were read, with `failures`, `parts` and `reused`."""


def join_summaries(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Counts and times add up."""
    whole: dict[str, Any] = {}
    for name in dict.fromkeys(name for summary in summaries for name in summary):
        values = [summary[name] for summary in summaries if name in summary]
        if name == "conditions_files":
            # A file that any part has read has the shorter entry.
            whole[name] = {
                file: min((uses[file] for uses in values), key=len) for file in values[0]
            }
        elif isinstance(values[0], dict):
            counts: Counter[str] = Counter()
            for more in values:
                counts.update(more)
            whole[name] = dict(sorted(counts.items()))
        elif name == "version" or not isinstance(values[0], int | float):
            whole[name] = values[-1]
        else:
            whole[name] = max(values) if name.endswith("_max") else sum(values)
    return whole


def join_columns(tables: Sequence[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """Empties `tables` as it goes, so that only one column at a time is held twice."""
    return {name: _join([table.pop(name) for table in tables]) for name in list(tables[0])}


def _join(pieces: list[Any]) -> NDArray[Any]:
    joined: NDArray[Any]
    if isinstance(pieces[0], Codes):
        labels = list(dict.fromkeys(label for piece in pieces for label in piece.labels))
        code_of = {label: code for code, label in enumerate(labels)}
        codes = [np.array([code_of[x] for x in p.labels], np.intp)[p.codes] for p in pieces]
        joined = Codes(np.concatenate(codes), labels)
    elif any(isinstance(piece, np.ma.MaskedArray) for piece in pieces):
        joined = np.ma.concatenate(pieces)
    else:
        joined = np.concatenate(pieces)
    return joined
