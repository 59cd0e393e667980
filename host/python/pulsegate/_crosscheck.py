"""A cross-check's result."""

import html
import json
import os
from typing import Any

from . import _native
from ._options import Path, at_home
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
        # A frame keeps the page's styles out of the notebook.
        page = html.escape(_native.report(self._record))
        style = "width: 100%; height: 50rem; border: 0; resize: vertical"
        return f'<iframe title="Cross-check" style="{style}" srcdoc="{page}"></iframe>'
