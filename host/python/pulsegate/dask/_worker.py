"""What runs on the workers."""

import json
import os
import threading
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from .. import _native
from .._table import from_native

# Jobs whose conditions stay in a worker's memory.
_KEPT = 2
_preloaded: dict[str, _native.Preloaded] = {}
_lock = threading.Lock()


@dataclass
class Finished:
    """What a task gives."""

    record: dict[str, Any]
    """Plain values: a `survey`; or a `summary` and `warnings`, perhaps with a `crosscheck`."""
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)


class Task:
    """One native call on one input. It is no dataclass, since Dask would search it for keys."""

    def __init__(self, command: str, options: dict[str, Any], preloaded_key: str) -> None:
        self.command = command
        self.options = options
        self.preloaded_key = preloaded_key
        self.version = _native.VERSION


def perform(task: Task) -> Finished:
    if task.version != _native.VERSION:
        versions = f"a worker has pulsegate {_native.VERSION}, and the client {task.version}"
        raise _native.RefusedError(versions)
    warnings: list[str] = []
    options = {**task.options, "warnings": warnings, "preloaded": _preload(task)}
    if task.command == "survey":
        return Finished({"survey": _native.survey(options)})
    if task.command == "crosscheck":
        record, summary = _native.crosscheck(options)
        return Finished(
            {"crosscheck": record, "summary": json.loads(summary), "warnings": warnings}
        )
    tables, summary = _native.run(options)
    columns = from_native(tables[0]) if tables else {}
    size = os.path.getsize(options["output"]) if options["output"] else None
    counts = {"summary": json.loads(summary), "warnings": warnings, "output_bytes": size}
    return Finished(counts, columns)


def _preload(task: Task) -> _native.Preloaded:
    with _lock:
        tables = _preloaded.pop(task.preloaded_key, None) or _native.Preloaded(task.options)
        _preloaded[task.preloaded_key] = tables
        for stale in list(_preloaded)[:-_KEPT]:
            del _preloaded[stale]
        return tables
