"""Finished parts on disk, each in one file that appears whole or not at all."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._codes import Codes
from ._worker import Finished

VERSION = 1


class Checkpoint:
    """A folder of `KEY.npz`: the columns, their masks as `NAME.mask`, and JSON as `.head`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        make_folder(folder)

    def read(self, key: str) -> Finished | None:
        """`None` also for a file that is damaged or of another version."""
        try:
            with open(self._folder / f"{key}.npz", "rb") as file, np.load(file) as stored:
                head = json.loads(stored[".head"].tobytes())
                if head["version"] != VERSION:
                    return None
                columns = {name: _column(stored, name, head) for name in head["columns"]}
                return Finished(head["record"], columns)
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def write(self, key: str, part: Finished) -> None:
        columns = part.columns.items()
        head = {
            "version": VERSION,
            "record": part.record,
            "columns": list(part.columns),
            "labels": {
                name: column.labels for name, column in columns if isinstance(column, Codes)
            },
        }
        arrays: dict[str, Any] = {".head": np.frombuffer(json.dumps(head).encode(), np.uint8)}
        for name, column in columns:
            arrays[name] = column.codes if isinstance(column, Codes) else np.asarray(column)
            if isinstance(column, np.ma.MaskedArray):
                arrays[f"{name}.mask"] = column.mask
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        _native.write_file(self._folder / f"{key}.npz", buffer.getvalue())


def _column(stored: Any, name: str, head: dict[str, Any]) -> Any:
    if name in head["labels"]:
        return Codes(stored[name], head["labels"][name])
    if f"{name}.mask" in stored:
        return np.ma.MaskedArray(stored[name], stored[f"{name}.mask"])
    return stored[name]


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _native.RefusedError(f"{folder}: cannot be made: {error.strerror}") from None
