"""Columns of text with few distinct values, and the flags that a status is made of."""

import enum
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native


class Status(enum.IntEnum):
    """The bits of the `status` column.

    `==`, `!=` and `&` also work on that column's text, in NumPy, pandas and Awkward.
    """

    OK = 0
    BELOW_THRESHOLD = 1
    BAD_CHANNEL = 2
    BAD_SOI = 4
    DROPPED = 8
    NO_CONDITIONS = 16
    INVALID = 32
    IMPRECISE = 64
    READOUT_ERROR = 128

    # With these, each library leaves an operator to this class.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str):
            return other == _native.STATUSES[self]
        return _on_bits(operator.eq, self, other)

    def __ne__(self, other: object) -> Any:
        if isinstance(other, str):
            return other != _native.STATUSES[self]
        return _on_bits(operator.ne, self, other)

    def __and__(self, other: Any) -> Any:
        return _on_bits(operator.and_, self, other)

    def __or__(self, other: Any) -> Any:
        return _on_bits(operator.or_, self, other)

    def __invert__(self) -> Any:
        return _flags(0xFF ^ int(self))

    __rand__ = __and__
    __ror__ = __or__
    __hash__ = int.__hash__

    @classmethod
    def _missing_(cls, value: object) -> "Status | None":
        """Several flags together."""
        if not isinstance(value, int | np.integer) or not 0 <= value < len(_native.STATUSES):
            return None
        flags = int.__new__(cls, value)
        flags._name_, flags._value_ = _native.STATUSES[value].upper(), int(value)
        return flags


def _flags(result: Any) -> Any:
    """Flags that are joined stay a `Status`, so that they too work on text."""
    return Status(result) if type(result) is int and 0 <= result <= 0xFF else result


def _on_bits(operation: Callable[[Any, int], Any], status: Status, other: Any) -> Any:
    return _flags(operation(_bits(other), int(status)))


def _bits(statuses: Any) -> Any:
    """Text as its numbers, in the same kind of column. Anything else stays as it is."""
    library = type(statuses).__module__.partition(".")[0]
    if isinstance(statuses, Status):
        return int(statuses)
    if isinstance(statuses, str):
        return _position(statuses, _native.STATUSES)
    if library == "pandas" and hasattr(type(statuses), "columns"):
        return statuses.apply(_bits)
    if library == "awkward":
        import awkward

        def convert(layout: Any, **_: Any) -> Any:
            is_text = layout.parameter("__array__") == "string"
            return awkward.to_layout(_bits(awkward.to_numpy(layout))) if is_text else None

        return awkward.transform(convert, statuses)
    if getattr(getattr(statuses, "dtype", None), "kind", "i") not in "OUT":
        return statuses
    bits = _positions(np.asarray(statuses), _native.STATUSES)
    if library == "pandas" and hasattr(statuses, "iloc"):
        return type(statuses)(bits, index=statuses.index, name=statuses.name)
    return bits


def _position(text: Any, labels: Sequence[str]) -> int:
    if text not in labels:
        simple = ", ".join(label for label in labels if "|" not in label)
        raise ValueError(f"`{text}` is no label of this column, which has {simple}")
    return labels.index(text)


def _positions(texts: NDArray[Any], labels: Sequence[str]) -> NDArray[Any]:
    """One pass for each distinct text, which for a few is faster than sorting."""
    positions = np.zeros(texts.shape, np.uint8 if len(labels) <= 256 else np.uint32)
    is_open = np.ones(texts.shape, bool)
    while is_open.any():
        text = texts.flat[is_open.argmax()]
        position, is_same = _position(text, labels), texts == text
        positions[is_same] = position
        is_open &= ~is_same
    return positions


class Codes(np.ndarray[Any, np.dtype[Any]]):
    """Text, each row one of `labels`. It also compares with positions in those, its `codes`."""

    labels: tuple[str, ...]

    def __new__(cls, codes: NDArray[Any], labels: Sequence[str]) -> Self:
        # Labels that no row has must not make every row wider.
        counts = np.bincount(np.ravel(codes), minlength=len(labels))
        used = [label if count else "" for label, count in zip(labels, counts, strict=True)]
        column = np.array(used, dtype=np.str_).take(codes).view(cls)
        column.labels = tuple(labels)
        return column

    @property
    def codes(self) -> NDArray[Any]:
        """Each row's position in `labels`. That of a status is its bits."""
        return _positions(np.asarray(self), self.labels)

    def text(self) -> NDArray[np.str_]:
        """Each row as a results file has it, in a plain array."""
        return np.asarray(self)

    def __eq__(self, other: object) -> Any:
        return operator.eq(*self._comparable(other))

    def __ne__(self, other: object) -> Any:
        return operator.ne(*self._comparable(other))

    def __and__(self, other: Any) -> Any:
        return self.codes & (other.codes if isinstance(other, Codes) else other)

    __rand__ = __and__

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.isin and len(args) > 1 and args[0] is self:
            values = np.ravel(np.array(args[1], dtype=object)).tolist()
            wanted = [_position(v, self.labels) if isinstance(v, str) else int(v) for v in values]
            return np.isin(self.codes, np.array(wanted), *args[2:], **kwargs)
        return super().__array_function__(function, types, args, kwargs)

    def _comparable(self, other: Any) -> tuple[Any, Any]:
        if isinstance(other, str):
            _position(other, self.labels)
        is_number = np.asarray(other).dtype.kind in "iu"
        return (self.codes, other) if is_number else (np.asarray(self), np.asarray(other))

    def __array_finalize__(self, source: NDArray[Any] | None) -> None:
        self.labels = getattr(source, "labels", ())

    def __array_wrap__(self, result: Any, context: Any = None, scalar: bool = False, /) -> Any:
        # What is computed from labels is no label.
        plain = np.asarray(result)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce_ex__(self, protocol: object, /) -> tuple[Any, ...]:
        return Codes, (self.codes, self.labels)
