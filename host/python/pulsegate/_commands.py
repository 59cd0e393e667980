"""The commands of the command line."""

import json
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, Unpack

from . import _native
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
    conditions: Path | None = None,
    backend: Backend = "float",
    output: Path | None = None,
    amplitudes: bool = False,
    clusters: bool | Path = False,
    **options: Unpack[RunOptions],
) -> Table:
    """Reconstructs, as `pulsegate run` does.

    Args:
        kernel: "hcal", "ecal" or "tpc".
        inputs: A path, a file's bytes, or named columns such as `unpack` gives; or a list of those.
        conditions: The folder of calibration tables and electronics maps.
        backend: "reference", "float", "fixed", "rtl", "opencl-fixed" or "opencl-float".
        output: A file to stream the rows to. The result then has only its `summary`.
        amplitudes: HCAL: also give `amp0` to `amp7` and `iterations`.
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
        clusters=None if isinstance(clusters, bool) else clusters,
    )
    job["holds_clusters"] = holds_clusters
    return _table(*_perform(_native.run, job, listed(inputs)))


def unpack(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | None = None,
    output: Path | None = None,
    all_channels: bool = False,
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
    )
    return _table(*_perform(_native.unpack, job, listed(inputs)))


def crosscheck(
    kernel: Kernel,
    inputs: Input | Iterable[Input],
    *,
    conditions: Path | None = None,
    backend: Backend = "fixed",
    against: Backend | Path | Columns = "reference",
    tolerance: Literal["default", "exact", "edge"] | Path = "default",
    absent_ok: bool = False,
    thresholds: Iterable[float] | None = None,
    **options: Unpack[RunOptions],
) -> Crosscheck:
    """Compares a backend with another or with results, as `pulsegate crosscheck` does.

    A result outside the tolerance raises nothing: look at its `passed`.

    Args:
        against: A backend, a results file, or results as named columns, in any row order.
        tolerance: "default", "exact", "edge" or a tolerance file.
        absent_ok: Accept results without the hits that CMSSW discards.
        thresholds: Count the hits that cross these energies, in GeV.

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
    )
    record, summary = _perform(_native.crosscheck, job, listed(inputs))
    return Crosscheck(record, _accounted(summary))


def generate(
    kernel: Kernel,
    output: Path,
    *,
    target: Literal["verilog", "hls", "opencl"] | None = None,
    conditions: Path | None = None,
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
    return _perform(_native.generate, job, [] if input is None else listed(input))


def _perform(command: Callable[[dict[str, Any]], _T], job: dict[str, Any], inputs: list[Any]) -> _T:
    messages: list[str] = []
    try:
        return command({**with_inputs(job, inputs), "warnings": messages})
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
