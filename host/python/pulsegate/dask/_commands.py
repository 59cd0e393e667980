"""The commands, over many files and workers."""

import glob
import json
import os
import pathlib
from collections.abc import Iterable
from typing import Any, Literal, Unpack, get_args

from distributed import Client

from .. import _native
from .._options import Backend, Kernel, Path, RunOptions, at_home, gather, listed
from .._warnings import DamageWarning, losses, warn
from ._campaign import WHOLE, Campaign, File, Part
from ._checkpoint import make_folder
from ._identity import FILE_OPTIONS
from ._results import CrosscheckResult, FailedFileWarning, RunResult, join_columns, join_summaries
from ._worker import Finished

_MOST_WARNINGS = 100


def run(
    kernel: Kernel,
    files: Path | Iterable[Path],
    client: Client | None = None,
    *,
    conditions: Path | None = None,
    backend: Backend = "float",
    output: Path | None = None,
    amplitudes: bool = False,
    coordinates: bool = False,
    checkpoint: Path | None = None,
    part_bytes: int | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Gives what `pulsegate.run` gives for the files that can be read.

    Args:
        files: Paths, or a pattern such as "run/*.raw".
        client: By default the current one.
        output: A pattern such as "hits/*.parquet". Each part's rows then go from its worker to a
            file of their own, and the result has only `files` and `summary`.
        checkpoint: A folder for finished parts, which a rerun skips. With `output` it is by
            default `.pulsegate` in the output's folder.
        part_bytes: The size of a part. By default a sixteenth of its file, from 8 to 128 MiB.

    The other arguments are those of `pulsegate.run`, with `threads=1` for each part.
    """
    if output is not None:
        output = pathlib.Path(at_home(output)).absolute()
        if output.name.count("*") != 1:
            cause = "the name must have one * for the part, as in hits/*.parquet"
            raise _native.RefusedError(f"{output}: {cause}")
        make_folder(output.parent)
        checkpoint = checkpoint or output.parent / ".pulsegate"
    job = gather(
        RunOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        backend=backend,
        output=output,
        amplitudes=amplitudes,
        coordinates=coordinates,
    )
    campaign = _campaign(client, "run", job, checkpoint)
    parts = campaign.complete([File(name, _absolute(name)) for name in _names(files)], part_bytes)
    result = RunResult(join_columns([finished.columns for _, finished in parts]), _summary(parts))
    result.files = [pathlib.Path(part.output) for part, _ in parts if part.output]
    _account(result, campaign, parts)
    if output is not None:
        pattern = "*".join(map(glob.escape, output.name.split("*")))
        if others := set(output.parent.glob(pattern)) - {*result.files, checkpoint}:
            warn([f"{output} also matches {len(others)} other files, such as {min(others)}"])
    return result


def crosscheck(
    kernel: Kernel,
    files: Path | Iterable[Path],
    client: Client | None = None,
    *,
    conditions: Path | None = None,
    backend: Backend = "fixed",
    against: Backend | Path | Iterable[Path] = "reference",
    tolerance: Literal["default", "exact", "edge"] | Path = "default",
    absent_ok: bool = False,
    thresholds: Iterable[float] | None = None,
    checkpoint: Path | None = None,
    part_bytes: int | None = None,
    **options: Unpack[RunOptions],
) -> CrosscheckResult:
    """Gives what `pulsegate.crosscheck` gives. It does not pass if a file cannot be read.

    Args:
        against: A backend, or one results file for each input. Inputs are then not cut.

    The other arguments are those of `pulsegate.dask.run` and `pulsegate.crosscheck`.
    """
    names = _names(files)
    is_backend = isinstance(against, str) and (
        against in get_args(Backend) or not (os.path.exists(against) or "." in against)
    )
    inputs = [File(name, _absolute(name)) for name in names]
    given = {file.path: file.name for file in inputs}
    if not is_backend:
        results = _names(against)
        if len(results) != len(names):
            cause = f"{len(results)} results files for {len(names)} inputs; give one for each"
            raise _native.RefusedError(f"against has {cause}")
        given |= {_absolute(name): name for name in results}
        pairs = zip(inputs, results, strict=True)
        inputs = [File(file.name, file.path, _absolute(name)) for file, name in pairs]
    job = gather(
        RunOptions,
        options,
        kernel=kernel,
        conditions=conditions,
        backend=backend,
        against=against if is_backend else None,
        tolerance=tolerance,
        absent_ok=absent_ok,
        thresholds=None if thresholds is None else list(map(float, thresholds)),
    )
    paths = [job.get(name) for name in ["conditions", *FILE_OPTIONS]]
    given |= {_absolute(p): os.fspath(p) for p in paths if isinstance(p, str | os.PathLike)}
    campaign = _campaign(client, "crosscheck", job, checkpoint)
    parts = campaign.complete(inputs, part_bytes if is_backend else WHOLE)
    first, *others = [_renamed(finished.record["crosscheck"], given) for _, finished in parts]
    left_out = list(campaign.failures.values())
    result = CrosscheckResult(_native.merge(first, others, left_out), _summary(parts))
    _account(result, campaign, parts)
    return result


def _names(files: Path | Iterable[Path]) -> list[str]:
    paths = listed(files)
    for path in paths:
        if not isinstance(path, str | os.PathLike) or os.fspath(path) == "-":
            raise TypeError(f"workers read files by their paths, and not {path!r:.40}")
    return list(map(os.fspath, paths))


def _absolute(path: Path) -> str:
    """Workers start in other folders."""
    return str(pathlib.Path(path).absolute())


def _campaign(
    client: Client | None, command: str, job: dict[str, Any], checkpoint: Path | None
) -> Campaign:
    for name in ["conditions", "output", *FILE_OPTIONS]:
        value = job.get(name)
        if value is not None and not isinstance(value, str | os.PathLike):
            raise TypeError(f"workers read {name} by its path, and not {value!r:.40}")
        if value is not None and (name != "tolerance" or os.path.isfile(value)):
            job[name] = _absolute(value)
    if job.get("threads") is None:
        job["threads"] = 1
    if client is not None and not isinstance(client, Client):
        raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
    folder = None if checkpoint is None else pathlib.Path(at_home(checkpoint))
    return Campaign(client or Client.current(), command, job, folder)


def _renamed(record: str, given: dict[str, str]) -> str:
    """With its files under the names that the user gave."""
    values = json.loads(record)
    for file in values["inputs"] + values["results_files"]:
        file["name"] = given[file["name"]]
    values["options"] = [[name, given.get(value, value)] for name, value in values["options"]]
    return json.dumps(values)


def _summary(parts: list[tuple[Part, Finished]]) -> dict[str, Any]:
    return join_summaries([finished.record["summary"] for _, finished in parts])


def _account(
    result: RunResult | CrosscheckResult, campaign: Campaign, parts: list[tuple[Part, Finished]]
) -> None:
    result.failures = {file.name: cause for file, cause in campaign.failures.items()}
    result.parts = len(parts)
    result.reused = sum(part.key in campaign.reused for part, _ in parts)
    messages = list(dict.fromkeys(text for _, done in parts for text in done.record["warnings"]))
    if len(messages) > _MOST_WARNINGS:
        messages[_MOST_WARNINGS:] = ["further warnings are not shown"]
    warn(messages)
    warn(losses(result.summary), DamageWarning)
    warn(result.failures.values(), FailedFileWarning)
