"""The commands of the command line."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, Unpack

from . import _native
from ._conditions import Conditions, resolved
from ._crosscheck import Crosscheck
from ._options import (
    Backend,
    Columns,
    GenerateOptions,
    Input,
    Kernel,
    Path,
    RunOptions,
    UnpackOptions,
    gather,
    listed,
    with_inputs,
)
from ._table import Table, from_native
from ._warnings import DamageWarning, losses, warn

_T = TypeVar("_T")


def run(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | Conditions | None = None,
    backend: Backend = "float",
    output: Path | None = None,
    amplitudes: bool = False,
    coordinates: bool = False,
    clusters: bool | Path = False,
    **options: Unpack[RunOptions],
) -> Table:
    """Reconstructs, as `pulsegate run` does.

    Args:
        kernel: "hcal", "ecal" or "tpc".
        inputs: A path, a file's bytes, or named columns such as `unpack` gives; or a list of those.
        conditions: The folder of calibration tables and electronics maps, or `Conditions`.
        backend: "reference", "float", "fixed", "rtl", "opencl-fixed" or "opencl-float".
        output: A file to stream the rows to. The result then has only its `summary`.
        amplitudes: HCAL: also give `amp0` to `amp7` and `iterations`.
        coordinates: HCAL and ECAL: also give `subdetector`, `ieta`, `iphi` and the like.
        clusters: TPC: True to also give the result's `clusters`; beside `output`, their file.
        **options: The command's other options, such as `config="config.toml"`,
            `set={"mean_time": 1.5}`, `event_times=`, `threads=`, `design=` and `simulator=`.
    """
    holds_clusters = clusters is True
    if clusters and holds_clusters != (output is None):
        raise _native.RefusedError("clusters is a path where there is an output, and else True")
    job = gather(
        RunOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        backend=backend,
        output=output,
        amplitudes=amplitudes,
        coordinates=coordinates,
        clusters=None if isinstance(clusters, bool) else clusters,
    )
    job["holds_clusters"] = holds_clusters
    return _table(*perform(_native.run, job, listed(inputs)))


def unpack(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | Conditions | None = None,
    output: Path | None = None,
    all_channels: bool = False,
    coordinates: bool = False,
    **options: Unpack[UnpackOptions],
) -> Table:
    """Turns raw bytes into digis or digits that `run` takes, as `pulsegate unpack` does.

    Args:
        all_channels: HCAL: also keep the channels that Mahi does not fit.

    The other arguments are those of `run`.
    """
    job = gather(
        UnpackOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        output=output,
        all_channels=all_channels,
        coordinates=coordinates,
    )
    return _table(*perform(_native.unpack, job, listed(inputs)))


def crosscheck(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | Conditions | None = None,
    backend: Backend = "fixed",
    against: Backend | Path | Columns = "reference",
    tolerance: Literal["default", "exact", "edge"] | Path = "default",
    absent_ok: bool = False,
    thresholds: Iterable[float] | None = None,
    truth: Path | Columns | None = None,
    **options: Unpack[RunOptions],
) -> Crosscheck:
    """Compares a backend with another or with results, as `pulsegate crosscheck` does.

    A result outside the tolerance raises nothing: look at its `passed`.

    Args:
        against: A backend, a results file, or results as named columns, in any row order.
        tolerance: "default", "exact", "edge" or a tolerance file.
        absent_ok: Accept results without the hits that CMSSW discards.
        thresholds: Count the hits that cross these energies, in GeV.
        truth: The true energies or clusters, which fill the result's `truth`.

    The other arguments are those of `run`.
    """
    job = gather(
        RunOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        backend=backend,
        against=against,
        tolerance=tolerance,
        absent_ok=absent_ok,
        thresholds=None if thresholds is None else list(thresholds),
        truth=truth,
    )
    record, summary = perform(_native.crosscheck, job, listed(inputs))
    return Crosscheck(record, _accounted(summary))


def merge(*results: Crosscheck | Path | Iterable[Crosscheck | Path]) -> Crosscheck:
    """Joins cross-checks into that of all their inputs, as `pulsegate merge` does.

    Args:
        results: Each a `Crosscheck`, its `.json` file, a pattern, or a list of those.
    """
    named: list[tuple[Path, str | None]] = []
    for number, result in enumerate(one for given in results for one in listed(given)):
        if isinstance(result, Crosscheck):
            named.append((f"result {number}", result._record))
        elif isinstance(result, str | os.PathLike):
            named.append((result, None))
        else:
            raise TypeError(f"merge takes cross-checks and paths, not {type(result).__name__}")
    record = _native.merge_results(named)
    whole = json.loads(record)
    counts = ["kernel", "backend", "mode", "events", "items", "status", "damaged"]
    summary = {name: whole[name] for name in counts if name in whole}
    return Crosscheck(record, _accounted(json.dumps(summary)))


def generate(
    kernel: Kernel,
    output: Path,
    *,
    target: Literal["verilog", "hls", "opencl"] | None = None,
    conditions: Path | Conditions | None = None,
    input: Input | Iterable[Input] | None = None,
    **options: Unpack[GenerateOptions],
) -> str:
    """Writes a design into the folder `output`, as `pulsegate generate` does, and describes it.

    Args:
        target: By default that of `design=`, or else "verilog".
        conditions: Also write these as table images.
        input: Data for the test bench, in any form that `run` takes.
        **options: The command's other options, such as `design=`, `capacity=` and `name=`.
    """
    job = gather(
        GenerateOptions, options, kernel=kernel, output=output, target=target, conditions=conditions
    )
    return perform(_native.generate, job, [] if input is None else listed(input))


def perform(command: Callable[[dict[str, Any]], _T], job: dict[str, Any], inputs: list[Any]) -> _T:
    """Calls the native half, and passes its warnings on."""
    messages: list[str] = []
    try:
        return command({**with_inputs(resolved(job), inputs), "warnings": messages})
    finally:
        warn(messages)


def _accounted(summary: str) -> dict[str, Any]:
    counts: dict[str, Any] = json.loads(summary)
    warn(losses(counts), DamageWarning)
    return counts


def _table(tables: "list[list[_native._Column]]", summary: str) -> Table:
    counts = _accounted(summary)
    table, *others = [Table(from_native(columns), counts) for columns in tables or [[]]]
    table.clusters = others[0] if others else None
    return table
