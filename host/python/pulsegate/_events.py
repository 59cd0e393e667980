"""Synthetic events with their truth."""

import itertools
import pathlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from . import _display, _native
from ._commands import perform
from ._options import Kernel, Path, gather

# The rows of the truth from which a sample draws its spectrum.
_DRAWN_ROWS = 100_000
_EDGES = [0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, np.inf]


@dataclass(frozen=True)
class Sample:
    """The files that `events` wrote. In Jupyter it draws its true spectrum."""

    kernel: Kernel
    folder: pathlib.Path
    rows: int
    """Digis, hits or digits."""
    input: pathlib.Path
    """Their table, or with `raw_only` the raw file."""
    raw: pathlib.Path | None
    event_times: pathlib.Path | None
    """For ECAL's raw file."""

    @property
    def conditions(self) -> pathlib.Path:
        return self.folder / "conditions"

    @property
    def config(self) -> pathlib.Path:
        return self.folder / "config.toml"

    @property
    def truth(self) -> pathlib.Path:
        return self.folder / "truth.csv"

    def _repr_html_(self) -> str:
        with open(self.truth) as file:
            header, *lines = itertools.islice(file, _DRAWN_ROWS + 1)
        counts, _ = np.histogram([float(line.rpartition(",")[2]) for line in lines], _EDGES)
        spans = [f"{low} to {high}" for low, high in itertools.pairwise(_EDGES[:-1])]
        bins = list(zip([*spans, f"from {_EDGES[-2]}"], counts.tolist(), strict=True))
        used = np.flatnonzero(counts)
        quantity = "energies in GeV" if "energy" in header else "heights in ADC counts"
        which = f"first {len(lines)} " if len(lines) == _DRAWN_ROWS else ""
        caption = f"{self.rows} simulated rows of {self.kernel} in {self.folder}."
        shown = bins[used[0] : used[-1] + 1] if used.size else []
        return _display.bars(f"{caption} The {which}true {quantity}:", shown)


def events(
    kernel: Kernel,
    output: Path,
    *,
    count: int = 10,
    seed: int = 1,
    channels: int | Literal["all"] | None = None,
    occupancy: float | None = None,
    pileup: float | None = None,
    noise: float | None = None,
    time_shift: float | None = None,
    time_spread: float | None = None,
    energy: float | Iterable[float] | None = None,
    spectral_index: float | None = None,
    raw: bool = False,
    raw_only: bool = False,
    hits: bool = False,
    config: Path | None = None,
    set: Mapping[str, object] | Iterable[str] | None = None,
) -> Sample:
    """Writes invented events into the folder `output`, as `pulsegate events` does.

    Args:
        count: Events, or TPC time frames.
        channels: Channels, crystals or pads.
        occupancy: The share of those, or of the TPC's cells, in each event.
        pileup: The mean collisions a crossing.
        noise: A factor on the width of the noise.
        time_shift: Makes every pulse this many ns late.
        time_spread: The standard deviation of a pulse's time, in ns.
        energy: The true energy in GeV, or its range as `(low, high)`.
        spectral_index: Within that range, dN/dE falls as 1/E to this power.
        raw: Also write raw bytes and their map. `raw_only` leaves the table out.
        hits: ECAL: uncalibrated hits in place of digis.
    """
    ends = energy if isinstance(energy, Iterable) and not isinstance(energy, str) else [energy]
    job = gather(
        None,
        {},
        kernel=kernel,
        output=output,
        count=count,
        seed=seed,
        # A list is passed on as the command line's words.
        channels=["all"] if channels == "all" else channels,
        occupancy=occupancy,
        pileup=None if pileup is None else [str(pileup)],
        noise=noise,
        time_shift=time_shift,
        time_spread=time_spread,
        energy=None if energy is None else [",".join(map(str, ends))],
        spectral_index=spectral_index,
        raw=raw,
        raw_only=raw_only,
        hits=hits,
        config=config,
        set=set,
    )
    rows, names = perform(_native.events, job, [])
    folder = pathlib.Path(job["output"])
    table, raw_file, times = [None if name is None else folder / name for name in names]
    return Sample(kernel, folder, rows, table or raw_file or folder, raw_file, times)
