"""Keys that change whenever a result might."""

import functools
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import _native

FILE_OPTIONS = ["config", "event_times", "design", "binary", "tolerance"]


def key(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def stamp(path: str | None) -> object:
    """Of an input, which is too large to be read for this."""
    try:
        return path and (path, (s := os.stat(path)).st_size, s.st_mtime_ns, s.st_ctime_ns)
    except OSError:
        return path


def job_keys(job: Mapping[str, Any]) -> tuple[str, str]:
    """One for what a worker preloads, and one for all that a result depends on besides its input."""
    contents = {name: _digest(job[name]) for name in FILE_OPTIONS if job.get(name)}
    tables = job["conditions"] and [(path, _digest(path)) for path in _tables(job)]
    values = {name: value for name, value in job.items() if value is not None}
    values |= {name: (job[name], digest) for name, digest in contents.items()}
    values.pop("threads", None)
    loaded = ["kernel", "conditions", "config", "set", "event_times", "collection", "ignore"]
    preloaded = key(tables, [values.get(name) for name in loaded])
    return preloaded, key(preloaded, values, _program())


@functools.cache
def _program() -> str | None:
    return _digest(_native.__file__)


def _digest(path: str | Path) -> str | None:
    """`None` for a file that cannot be read, which the job itself will report."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _tables(job: Mapping[str, Any]) -> list[Path]:
    """Every file that may be read. If the folder is refused, the job itself will say so."""
    try:
        return _native.conditions_files({**job, "inputs": []})
    except _native.RefusedError:
        return sorted(path for path in Path(job["conditions"]).glob("*") if path.is_file())
