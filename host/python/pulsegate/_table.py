"""Results as columns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _display, _native
from ._codes import Codes
from ._warnings import losses

if TYPE_CHECKING:
    import awkward
    import pandas

_SHOWN_ROWS = 15


class Table(dict[str, NDArray[Any]]):
    """A dictionary of NumPy arrays, with the columns of the command line's tables.

    A number without a value is NaN or, in a column of integers, masked. `words` and `samples`
    have a row of words for each digi, whose end is masked if others are longer.
    """

    summary: dict[str, Any]
    """Counts and times, as `--summary` writes them."""
    clusters: "Table | None" = None
    """The TPC's clusters, after `clusters=True`."""

    def __init__(self, columns: Mapping[str, NDArray[Any]], summary: dict[str, Any]) -> None:
        super().__init__(columns)
        self.summary = summary

    @property
    def rows(self) -> int:
        return max(map(len, self.values()), default=0)

    @property
    def is_clean(self) -> bool:
        """Whether nothing was damaged, and no row is `invalid` or `no_conditions`."""
        return not losses(self.summary)

    def to_pandas(self) -> "pandas.DataFrame":
        """A data frame on the same memory. Columns of text become categories."""
        import pandas

        def convert(column: NDArray[Any]) -> Any:
            if isinstance(column, Codes):
                categories = pandas.Categorical.from_codes(column.codes, column.labels)
                return categories.remove_unused_categories()
            if column.ndim == 2:
                rows = zip(np.asarray(column), lengths(column), strict=True)
                return pandas.Series([row[:length] for row, length in rows], dtype=object)
            if isinstance(column, np.ma.MaskedArray):
                return pandas.arrays.IntegerArray(column.data, np.ma.getmaskarray(column))
            return column

        columns = {name: convert(column) for name, column in self.items()}
        return pandas.DataFrame(columns, copy=False)

    def to_awkward(self) -> "awkward.Array":
        """An array of records on the same memory. Words become lists, and text is copied."""
        import awkward

        def convert(column: NDArray[Any]) -> Any:
            if column.ndim == 1:
                return np.asarray(column) if isinstance(column, Codes) else column
            starts = np.arange(len(column), dtype=np.int64) * column.shape[1]
            ends = map(awkward.index.Index64, [starts, starts + lengths(column)])
            words = awkward.contents.NumpyArray(np.asarray(column).reshape(-1))
            return awkward.contents.ListArray(*ends, words)

        return awkward.Array({name: convert(column) for name, column in self.items()})

    def __repr__(self) -> str:
        kernel, items = self.summary["kernel"], self.summary["items"]
        if not self:
            return f"<Table of {kernel}: {items} items read, and the rows written to disk>"
        return f"<Table of {kernel}: {self.rows} rows of {', '.join(self)}>"

    def _repr_html_(self) -> str:
        rows = zip(*(column[:_SHOWN_ROWS].tolist() for column in self.values()), strict=False)
        shown = f"; the first {_SHOWN_ROWS}" if self.rows > _SHOWN_ROWS else ""
        caption = f"{self.rows} rows of {self.summary['kernel']}{shown}" if self else repr(self)
        return _display.table(caption, self, [["" if v is None else v for v in r] for r in rows])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def lengths(words: NDArray[Any]) -> NDArray[np.int64]:
    """The words in each row that are not masked."""
    counts: NDArray[np.int64] = np.ma.asarray(words).count(axis=1)
    return counts


def from_native(columns: "list[_native._Column]") -> dict[str, NDArray[Any]]:
    return {column[0]: _from_native(*column[1:]) for column in columns}


def _from_native(
    values: NDArray[Any], extra: list[str] | NDArray[Any] | None, missing: NDArray[Any] | None
) -> NDArray[Any]:
    if isinstance(extra, list):
        return Codes(values, extra)
    if extra is not None:
        return _as_rows(values, np.diff(extra))
    if missing is None:
        return values
    if values.dtype.kind == "f":
        values[missing] = np.nan
        return values
    return np.ma.MaskedArray(values, missing)


def _as_rows(words: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    width = counts.max(initial=0)
    if len(words) == len(counts) * width:
        return words.reshape(len(counts), width)
    is_used = np.arange(width) < counts[:, np.newaxis]
    padded = np.zeros(is_used.shape, dtype=words.dtype)
    padded[is_used] = words
    return np.ma.MaskedArray(padded, ~is_used)
