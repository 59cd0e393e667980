"""The results of `trace`, `tune` and `synth`."""

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _display, _native
from ._options import Path, at_home

_READ_OPTIONS = ["config", "design", "event_times", "tolerance"]


class _Result:
    """It prints as the command does, and holds each file that the command can write."""

    def __init__(self, forms: dict[str, str], job: Mapping[str, Any], inputs: list[Any]) -> None:
        self._forms = forms
        read = [*inputs, *map(job.get, _READ_OPTIONS)]
        self._read = [os.path.abspath(path) for path in read if isinstance(path, str | os.PathLike)]
        folder = getattr(job.get("conditions"), "folder", job.get("conditions"))
        self._conditions = None if folder is None else os.path.abspath(folder)

    @property
    def json(self) -> dict[str, Any]:
        """What `--json` writes."""
        record: dict[str, Any] = json.loads(self._forms["json"])
        return record

    def save(self, path: Path) -> None:
        """Writes the form that the name's ending picks."""
        endings = [name for name in self._forms if name not in ("text", "all")]
        ending = os.path.splitext(path)[1].lower().removeprefix(".")
        if ending not in endings:
            known = " or ".join(f".{name}" for name in endings)
            raise _native.RefusedError(f"{os.fspath(path)}: this result can be saved as {known}")
        self._write(path, ending)

    def _write(self, path: Path, form: str) -> None:
        _native.spare_inputs(at_home(path), self._read, self._conditions)
        text = self._forms[form] + ("\n" if form == "json" else "")
        _native.write_file(at_home(path), text.encode())

    def __repr__(self) -> str:
        return self._forms["text"]


class Trace(_Result):
    """One channel's values. `save` takes `.svg`, `.json`, and from the `rtl` backend `.vcd`."""

    @property
    def svg(self) -> str | None:
        """The picture, unless the input has no samples."""
        return self._forms.get("svg")

    def text(self, all: bool = False) -> str:
        """The command's table; with `all`, also the values that only the design has."""
        return self._forms["all" if all else "text"]

    def _repr_html_(self) -> str:
        values = _display.folded(self.text().rpartition("\n")[2], self.text())
        return f'<div style="overflow-x: auto">{self.svg or ""}</div>{values}'


class Tuning(_Result):
    """A search for a design. `save` takes `.html`, `.json`, and if one was found `.toml`."""

    @property
    def passed(self) -> bool:
        """Whether a design meets the tolerance."""
        return "toml" in self._forms

    @property
    def is_clean(self) -> bool:
        """Whether nothing that was read was damaged, `invalid` or without conditions."""
        return bool(self.json["is_clean"])

    @property
    def design(self) -> str | None:
        """The text of that design's file."""
        return self._forms.get("toml")

    def __bool__(self) -> bool:
        return self.passed

    def _repr_html_(self) -> str:
        return _display.page("Tuning", self._forms["html"])


class Synthesis(_Result):
    """Resources and timing: `json` has `lut`, `ff`, `dsp`, `bram`, `fmax_mhz` and `stages`."""

    def _repr_html_(self) -> str:
        whole = self.json
        stages = [(part["name"], part["lut"] * part["instances"]) for part in whole["stages"]]
        counts = ["lut", "ff", "dsp", "bram", "fmax_mhz"]
        clock = "MHz" if whole["fmax_is_measured"] else "MHz, estimated"
        headings = ["LUTs", "flip-flops", "DSP slices", "block RAMs", clock]
        caption = f"{whole['name']} on {whole['family']}"
        return (
            _display.table(caption, headings, [[whole[name] for name in counts]])
            + (_display.bars("LUTs by stage:", stages) if stages else "")
            + _display.folded("All figures", repr(self))
        )
