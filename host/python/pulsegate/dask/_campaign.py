"""Cuts files into parts, and sees each part done."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from .. import _native
from ._checkpoint import Checkpoint
from ._identity import job_keys, key, stamp
from ._worker import Finished, Task, perform

# By default a file has this many parts, within these sizes. The number of workers plays no role, so
# that a rerun on another cluster finds the same parts.
_PARTS = 16
_SMALLEST, _LARGEST = 8 << 20, 128 << 20
# No input is cut at this size.
WHOLE = 1 << 62


@dataclass(frozen=True)
class File:
    name: str
    """As the user gave it."""
    path: str
    against: str | None = None
    """Its own results file."""


@dataclass(frozen=True)
class Part:
    file: File
    key: str
    task: Task

    @property
    def output(self) -> str | None:
        return self.task.options.get("output")


class Campaign:
    """One command over many files."""

    def __init__(
        self, client: Client, command: str, job: dict[str, Any], checkpoint: Path | None
    ) -> None:
        self.failures: dict[File, str] = {}
        self.reused: set[str] = set()
        self._client = client
        self._command = command
        self._job = job
        self._checkpoint = checkpoint and Checkpoint(checkpoint)
        self._preloaded_key, self._key = job_keys(job)
        self._finished: dict[str, Finished] = {}

    def complete(self, files: list[File], part_bytes: int | None) -> list[tuple[Part, Finished]]:
        """The parts of the files that did not fail, in order."""
        for path, count in Counter(file.path for file in files).items():
            if count > 1:
                raise _native.RefusedError(f"{path} would be counted twice")
        surveys = [self._survey(file, part_bytes) for file in files]
        self._finish(surveys)
        # A file that fails late takes its columns and time frames with it, which may change the
        # others' parts.
        while surveys := [survey for survey in surveys if survey.file not in self.failures]:
            parts, failures = self._divide(surveys), len(self.failures)
            self._finish(parts)
            if len(self.failures) == failures:
                return [(part, self._finished[part.key]) for part in parts]
            for part in parts:
                if part.output and part.file in self.failures:
                    Path(part.output).unlink(missing_ok=True)
        raise _native.RefusedError("\n".join(self.failures[file] for file in files))

    def _survey(self, file: File, part_bytes: int | None) -> Part:
        size = os.path.getsize(file.path) if os.path.isfile(file.path) else 0
        if part_bytes is None:
            count = -(-size // min(max(size // _PARTS + 1, _SMALLEST), _LARGEST))
            # A gzipped file is cut by its unzipped bytes, which are more.
            part_bytes = size // count if count > 1 else _SMALLEST
        options = {**self._job, "inputs": [file.path], "part_bytes": part_bytes, "output": None}
        own_key = key(self._key, "survey", stamp(file.path), stamp(file.against), part_bytes)
        return Part(file, own_key, Task("survey", options, self._preloaded_key))

    def _divide(self, surveys: list[Part]) -> list[Part]:
        found = [self._finished[survey.key].record["survey"] for survey in surveys]
        if surveys[0].file.against:
            # A results file numbers its time frames from 0.
            shares = [_native.divide([survey])[0] for survey in found]
        else:
            shares = _native.divide(found)
        return [
            self._part(survey, number, share)
            for survey, own in zip(surveys, shares, strict=True)
            for number, share in enumerate(own)
        ]

    def _part(self, survey: Part, number: int, share: str) -> Part:
        file, own_key = survey.file, key(survey.key, self._command, share)
        options = {**self._job, "inputs": [file.path], "share": share}
        if file.against:
            options["against"] = file.against
        if pattern := self._job.get("output"):
            stem = Path(file.path).name.partition(".")[0]
            options["output"] = f"{stem}-{number:04}-{own_key[:12]}".join(pattern.rsplit("*", 1))
        return Part(file, own_key, Task(self._command, options, self._preloaded_key))

    def _finish(self, parts: list[Part]) -> None:
        """Does those that are not done, and notes the files that fail."""
        parts = [part for part in parts if not self._is_finished(part)]
        tasks = [part.task for part in parts]
        futures = self._client.map(perform, tasks, key="pulsegate", pure=False)
        waiting = dict(zip(futures, parts, strict=True))
        causes = {}
        try:
            for future in as_completed(futures):
                part = waiting.pop(future)
                try:
                    finished = future.result()
                except (_native.Error, KilledWorker) as error:
                    causes[part.key] = _blame(part.file, error)
                else:
                    self._keep(part, finished)
                future.release()
        finally:
            if waiting:
                self._client.cancel(list(waiting))
        for part in parts:
            if part.key in causes:
                self.failures.setdefault(part.file, causes[part.key])

    def _is_finished(self, part: Part) -> bool:
        if part.key not in self._finished and self._checkpoint:
            stored = self._checkpoint.read(part.key)
            if stored and stored.record.get("output_bytes") == _size(part.output):
                self._finished[part.key] = stored
                self.reused.add(part.key)
        return part.key in self._finished

    def _keep(self, part: Part, finished: Finished) -> None:
        self._finished[part.key] = finished
        if self._checkpoint:
            self._checkpoint.write(part.key, finished)


def _size(path: str | None) -> int | None:
    return os.path.getsize(path) if path and os.path.isfile(path) else None


def _blame(file: File, error: Exception) -> str:
    """Why a file failed. An error that is not the file's would fail them all, and is raised."""
    if isinstance(error, KilledWorker):
        return f"{file.path}: several workers died on it"
    own = tuple(path + mark for path in [file.path, file.against] if path for mark in ":,")
    if str(error).startswith(own):
        return str(error)
    if isinstance(error, _native.StoppedError):
        return f"{file.path}: {error}"
    raise error
