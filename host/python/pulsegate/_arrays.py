"""Tables of any library as the columns that the native half takes."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._codes import Codes


class Values(NamedTuple):
    kind: Literal["signed", "unsigned", "single", "double", "text", "words", "unusable"]
    values: NDArray[Any] | int
    """Numbers, codes or words; or the number of rows."""
    extra: NDArray[Any] | list[str] | str | None = None
    """The texts of the codes, the words in each row, or why the column is unusable."""
    missing: NDArray[np.bool_] | None = None


def column_names(data: object) -> list[Any] | None:
    """`None` if it is no table."""
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    # Of Awkward, Arrow and pandas. A column may be named like one of these, so the type is asked.
    for attribute in ["fields", "column_names", "columns"]:
        if hasattr(type(data), attribute):
            return list(getattr(data, attribute))
    return None


def to_native(place: str, table: Any) -> list[tuple[Any, ...]]:
    """`place` names the table in messages."""
    columns = []
    for name in column_names(table) or []:
        values = _convert(name, table[name])
        if values is None:
            raise _native.RefusedError(f"{place}: `{name}` is one value, not a column")
        columns.append((str(name), *values))
    return columns


def _convert(name: object, column: Any) -> Values | None:
    if type(column).__module__.startswith("awkward") and column.ndim == 2:
        import awkward

        lists = awkward.drop_none(awkward.from_regular(column, axis=1), axis=1)
        return _words(
            awkward.to_numpy(awkward.flatten(lists)), awkward.to_numpy(awkward.num(lists))
        )
    array = _to_numpy(column)
    if array.ndim == 0:
        return None
    mask, array = np.ma.getmask(array), np.asarray(array)
    missing = None if mask is np.ma.nomask else np.ascontiguousarray(mask)
    if array.ndim == 2:
        is_used = np.ones(array.shape, dtype=bool) if missing is None else ~missing
        return _words(array[is_used], is_used.sum(axis=1))
    if array.ndim > 2:
        return Values("unusable", len(array), f"has {array.ndim} dimensions")

    if isinstance(column, Codes):
        return Values("text", _plain(column.codes, np.uint32), list(column.labels))
    match array.dtype.kind:
        case "i" | "u" if name == "status":
            if array.size and not 0 <= array.min() <= array.max() < len(_native.STATUSES):
                return Values("unusable", len(array), "has a number that is no status")
            return Values("text", _plain(array, np.uint32), _native.STATUSES, missing)
        case "i":
            return Values("signed", _plain(array, np.int64), None, missing)
        case "u" | "b":
            return Values("unsigned", _plain(array, np.uint64), None, missing)
        case "f" if array.itemsize == 4:
            return Values("single", _plain(array, np.float32), None, missing)
        case "f" if array.itemsize > 4:
            return Values("double", _plain(array, np.float64), None, missing)
        case "O" | "U" | "T":
            return _objects(array.tolist(), missing)
        case "S":
            return _objects(np.char.decode(array, errors="replace").tolist(), missing)
    return Values("unusable", len(array), f"has the dtype {array.dtype}")


def _to_numpy(column: Any) -> NDArray[Any]:
    """Integers with gaps must not pass through floats, which lose their last digits."""
    array: NDArray[Any]
    if type(column).__module__.startswith("awkward"):
        array = column.to_numpy()
    elif hasattr(column, "isna") and hasattr(column.dtype, "numpy_dtype"):
        values = column.to_numpy(dtype=column.dtype.numpy_dtype, na_value=0)
        array = np.ma.MaskedArray(values, column.isna())
    elif getattr(column, "null_count", 0) and hasattr(column, "to_pylist"):
        array = np.fromiter(column.to_pylist(), dtype=object)
    elif isinstance(column, list | tuple | range):
        array = np.fromiter(column, dtype=object)
    else:
        array = np.asanyarray(column)
    return array


def _plain(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def _objects(rows: list[Any], missing: NDArray[np.bool_] | None) -> Values:
    is_list = [isinstance(row, list | tuple | np.ndarray) for row in rows]
    if not any(is_list):
        texts = ["" if row is None else str(row) for row in rows]
        is_gap = np.array([text in ("<NA>", "nan") for text in texts], dtype=bool)
        gaps = is_gap if missing is None else is_gap | missing
        return Values("text", np.arange(len(rows), dtype=np.uint32), texts, gaps)
    # A masked array's `tolist` ends its short rows so.
    rows = [[w for w in row if w is not None] if isinstance(row, list) else row for row in rows]
    try:
        words = np.concatenate([row for row in rows if len(row)] or [np.zeros(0, np.uint16)])
    except (TypeError, ValueError):
        return Values("unusable", len(rows), "mixes lists with other values")
    return _words(words, np.array([len(row) for row in rows]))


def _words(words: NDArray[Any], counts: NDArray[Any]) -> Values:
    rows = len(counts)
    if np.ma.is_masked(counts):
        return Values("unusable", rows, "has a row without a list")
    if words.size and (words.dtype.kind not in "iu" or words.ndim != 1):
        return Values("unusable", rows, f"has lists of {words.dtype}, not of 16-bit integers")
    if words.size and (is_outside := (words < 0) | (words > 0xFFFF)).any():
        first = is_outside.argmax()
        row = np.searchsorted(np.cumsum(counts), first, side="right")
        return Values("unusable", rows, f"has {words[first]} in row {row}, which is no 16-bit word")
    return Values("words", _plain(words, np.uint16), _plain(counts, np.uintp))
