"""The commands that look into a design: `trace`, `tune`, `synth` and `estimate`."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Literal, Unpack

from . import _native
from ._commands import perform
from ._conditions import Conditions
from ._options import (
    HardwareOptions,
    Input,
    Kernel,
    Path,
    RunOptions,
    TuneOptions,
    assignments,
    gather,
    listed,
)
from ._results import Synthesis, Trace, Tuning
from ._warnings import DamageWarning, warn


class TraceOptions(RunOptions, total=False):
    detid: int | str | None
    ieta: int | None
    iphi: int | None
    depth: int | None
    subdetector: str | None
    ix: int | None
    iy: int | None
    iz: int | None
    sector: int | None
    row: int | None
    pad: int | None
    time: int | None


def trace(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | Conditions | None = None,
    backend: Literal["fixed", "rtl", "opencl-fixed"] = "fixed",
    event: int | None = None,
    time_frame: int | None = None,
    **options: Unpack[TraceOptions],
) -> Trace:
    """Follows one channel through the design beside the reference, as `pulsegate trace` does.

    Args:
        event, time_frame: By default the first that has the channel.
        **options: The channel, by `detid`; by `ieta`, `iphi` and `depth`; by `ix`, `iy` and `iz`;
            or by `sector`, `row`, `pad` and `time`. The others are those of `run`.
    """
    if event is not None and time_frame is not None:
        raise _native.RefusedError("give event or time_frame, not both")
    job = gather(
        TraceOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        backend=backend,
        event=time_frame if event is None else event,
    )
    if job.get("detid") is not None:
        job["detid"] = str(job["detid"])
    files = listed(inputs)
    return Trace(perform(_native.trace, job, files), job, files)


def tune(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | Conditions | None = None,
    output: Path | None = None,
    tolerance: Literal["default", "exact", "edge"] | Path = "default",
    pin: Mapping[str, object] | Iterable[str] | None = None,
    items: int | None = None,
    **options: Unpack[TuneOptions],
) -> Tuning:
    """Searches for the cheapest design that meets a tolerance, as `pulsegate tune` does.

    Finding none raises nothing: look at the result's `passed`.

    Args:
        output: Where the design file goes, if one is found.
        pin: Keys of the design that stay at these values.
        items: How many digis, hits or digits are read.
    """
    job = gather(
        TuneOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        output=output,
        tolerance=tolerance,
        pin=assignments(pin or []),
        items=items,
    )
    if output is not None and not os.path.isdir(os.path.dirname(job["output"]) or "."):
        raise _native.RefusedError(f"{os.fspath(output)}: its folder does not exist")
    files = listed(inputs)
    tuning = Tuning(perform(_native.tune, job, files), job, files)
    if not tuning.is_clean:
        warn(["some input was damaged, invalid or without conditions"], DamageWarning)
    if output is not None and tuning.passed:
        tuning._write(output, "toml")
    return tuning


def synth(
    kernel: Kernel,
    *,
    whole: bool = False,
    time_limit: float | None = None,
    threads: int | None = None,
    **options: Unpack[HardwareOptions],
) -> Synthesis:
    """Measures resources and timing with Yosys and nextpnr, as `pulsegate synth` does.

    It takes minutes. `estimate` answers at once.

    Args:
        whole: Map the Verilog whole and not part by part.
        time_limit: The most seconds that the router gets for a design.
        **options: `design=`, `card=`, `capacity=`, `clock=` and `family=`.
    """
    job = gather(
        HardwareOptions, options, kernel=kernel, whole=whole, time_limit=time_limit, threads=threads
    )
    return Synthesis(perform(_native.synth, job, []), job, [])


def estimate(kernel: Kernel, **options: Unpack[HardwareOptions]) -> dict[str, int]:
    """What `generate` and `tune` estimate for UltraScale+: `lut`, `ff`, `dsp`, `bram` and others.

    Args:
        **options: `design=`, `capacity=` and `clock=`.
    """
    job = gather(HardwareOptions, options, kernel=kernel)
    counts: dict[str, int] = json.loads(perform(_native.estimate, job, []))
    return counts
