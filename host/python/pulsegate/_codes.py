"""Columns of text, as numbers that any library takes without a copy."""

import enum
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Status(enum.IntEnum):
    """The bits of the `status` column."""

    OK = 0
    BELOW_THRESHOLD = 1
    BAD_CHANNEL = 2
    BAD_SOI = 4
    DROPPED = 8
    NO_CONDITIONS = 16
    INVALID = 32
    IMPRECISE = 64
    READOUT_ERROR = 128


class Codes(np.ndarray[Any, np.dtype[Any]]):
    """Positions in `labels`. They compare with text too: `hits["status"] == "ok"`."""

    labels: tuple[str, ...]

    def __new__(cls, codes: NDArray[Any], labels: Sequence[str]) -> Self:
        column = codes.view(cls)
        column.labels = tuple(labels)
        return column

    def text(self) -> NDArray[np.str_]:
        """Each row as a results file has it."""
        used, positions = np.unique(np.asarray(self), return_inverse=True)
        return np.array([self.labels[code] for code in used], dtype=np.str_)[positions]

    def __eq__(self, other: object) -> Any:
        return np.asarray(self) == self._code(other)

    def __ne__(self, other: object) -> Any:
        return np.asarray(self) != self._code(other)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.isin and len(args) > 1 and args[0] is self:
            wanted = [self._code(value) for value in np.ravel(args[1]).tolist()]
            return np.isin(np.asarray(self), np.array(wanted), *args[2:], **kwargs)
        return super().__array_function__(function, types, args, kwargs)

    def _code(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value not in self.labels:
            simple = ", ".join(label for label in self.labels if "|" not in label)
            raise ValueError(f"`{value}` is no label of this column, which has {simple}")
        return self.labels.index(value)

    def __array_finalize__(self, source: NDArray[Any] | None) -> None:
        self.labels = getattr(source, "labels", ())

    def __array_wrap__(self, result: Any, context: Any = None, scalar: bool = False, /) -> Any:
        # What is computed from codes is no code.
        plain = np.asarray(result)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce_ex__(self, protocol: object, /) -> tuple[Any, ...]:
        return Codes, (np.asarray(self), self.labels)
