"""A cross-check's result."""

import json
import os
from typing import Any

import numpy as np

from . import _display, _native
from ._options import Path, at_home
from ._table import Table
from ._warnings import losses


class Crosscheck:
    """It prints as the command line's table, and draws itself in Jupyter."""

    summary: dict[str, Any]
    """Counts and times, as `--summary` writes them."""

    def __init__(self, record: str, summary: dict[str, Any]) -> None:
        self._record = record
        self.summary = summary

    @property
    def json(self) -> dict[str, Any]:
        """What `--json` writes: `rows`, `checks`, the settings and all statistics."""
        record: dict[str, Any] = json.loads(self._record)
        return record

    @property
    def passed(self) -> bool:
        """Whether rows were compared and are within the tolerance, and no input was left out."""
        return bool(self.json["passed"])

    @property
    def is_clean(self) -> bool:
        """Whether nothing was damaged, and no row is `invalid` or `no_conditions`."""
        return not losses(self.summary)

    @property
    def truth(self) -> Table | None:
        """After `truth=`: a row for each bin of true energy, or of the TPC's charge."""
        figures = self.json.get("truth")
        if figures is None:
            return None
        bins = figures["by_energy"] or figures["by_charge"]
        columns = {name: [row[name] for row in bins] for name in (bins[0] if bins else [])}
        arrays = {
            name: np.array(values, float if None in values else None)
            for name, values in columns.items()
        }
        if bins:
            arrays["high"][np.isnan(arrays["high"])] = np.inf
        return Table(arrays, self.summary)

    def save(self, path: Path) -> None:
        """Writes a `.json` file as `--json` does, or an `.html` page as `--report` does."""
        match os.path.splitext(path)[1].lower():
            case ".json":
                text = self._record + "\n"
            case ".html" | ".htm":
                text = _native.report(self._record)
            case _:
                raise _native.RefusedError(f"{os.fspath(path)}: use .json or .html")
        _native.check_output(self._record, at_home(path))
        _native.write_file(at_home(path), text.encode())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return _native.describe(self._record)

    def _repr_html_(self) -> str:
        return _display.page("Cross-check", _native.report(self._record))
