"""Conditions that are read once."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _display, _native
from ._options import Kernel, Path, at_home, gather
from ._warnings import warn


class Conditions(Mapping[str, NDArray[Any]]):
    """A conditions folder in memory, for `conditions=`. Its files are not read again.

    It maps each constant's name to an array with a row for each channel. A job takes the arrays
    as they are when it starts:

    >>> conditions = pulsegate.Conditions("hcal", "conditions")
    >>> conditions["gain"] *= 1.02
    >>> pulsegate.run("hcal", "events.raw", conditions=conditions)

    Args:
        run, lumi, time: Where the conditions vary, these choose the set whose constants the
            arrays have. `time` is in Unix seconds.
        config, set, ignore: As for `run`. Settings matter here only if they say which tables
            are needed; each job has its own.
    """

    kernel: Kernel
    folder: str

    def __init__(
        self,
        kernel: Kernel,
        folder: Path,
        *,
        run: int | None = None,
        lumi: int | None = None,
        time: int | None = None,
        config: Path | None = None,
        set: Mapping[str, object] | Iterable[str] | None = None,
        ignore: str | Iterable[str] | None = None,
    ) -> None:
        self.kernel, self.folder = kernel, os.fspath(at_home(folder))
        job = gather(
            None,
            {},
            kernel=kernel,
            conditions=self.folder,
            run=run,
            lumi=lumi,
            time=time,
            config=config,
            set=set,
            ignore=ignore,
        )
        messages: list[str] = []
        self._held = _native.Held({**job, "warnings": messages})
        warn(messages)
        self._as_read: dict[str, NDArray[Any]] = {}
        self._arrays: dict[str, NDArray[Any]] = {}

    def _columns(self) -> dict[str, NDArray[Any]]:
        if not self._arrays:
            for name, values, width, is_whole, is_key in self._held.constants():
                column = values.astype(np.int64) if is_whole else values
                self._as_read[name] = column.reshape(-1, width) if width > 1 else column
                self._arrays[name] = self._as_read[name].copy()
                self._arrays[name].flags.writeable = not is_key
        return self._arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns():
            raise KeyError(f"there is no constant `{name}`; there are {', '.join(self)}")
        return self._arrays[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        column, given = self[name], np.asarray(values)
        if not column.flags.writeable:
            raise _native.RefusedError(f"`{name}` names the channels, and cannot be changed")
        if given.shape == column.shape[:1] and column.ndim == 2:
            given = given[:, np.newaxis]
        try:
            np.copyto(column, given, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise _native.RefusedError(f"`{name}`: {error}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns())

    def __len__(self) -> int:
        return len(self._columns())

    @property
    def changed(self) -> list[str]:
        """The constants that are no longer as they were read."""
        return [
            name
            for name, column in self._arrays.items()
            if not np.array_equal(column, self._as_read[name], equal_nan=True)
        ]

    def copy(self) -> Self:
        """The same conditions, with arrays of their own."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _as_read=dict(self._as_read))
        other._arrays = {
            name: column.copy() if column.flags.writeable else column
            for name, column in self._arrays.items()
        }
        return other

    # A mapping would compare its arrays, which gives no single answer.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> str:
        raise TypeError("conditions stay in this process; give other processes their folder")

    def _for_job(self, kernel: str) -> dict[str, Any]:
        if kernel.lower() != self.kernel.lower():
            raise _native.RefusedError(f"these conditions are for {self.kernel}, not {kernel}")
        changes = [(name, self[name].astype(np.float64).ravel()) for name in self.changed]
        return {"conditions": self.folder, "held": self._held.with_changes(changes)}

    def __repr__(self) -> str:
        changed = f", with changes to {', '.join(self.changed)}" if self.changed else ""
        return f"<Conditions of {self.kernel} from {self.folder}{changed}>"

    def _repr_html_(self) -> str:
        try:
            columns = self._columns()
        except _native.RefusedError as error:
            return _display.table(f"{self!r}: {error}", [], [])
        rows = [
            [name, column.shape, *_extremes(column), "yes" if name in self.changed else ""]
            for name, column in columns.items()
        ]
        headings = ["constant", "shape", "lowest", "highest", "changed"]
        return _display.table(repr(self)[1:-1], headings, rows)


def _extremes(column: NDArray[Any]) -> list[object]:
    known = column[np.isfinite(column)]
    return [known.min(), known.max()] if known.size else ["", ""]


def resolved(job: dict[str, Any]) -> dict[str, Any]:
    """With its conditions as the native half takes them."""
    conditions = job.get("conditions")
    return job | conditions._for_job(job["kernel"]) if isinstance(conditions, Conditions) else job
