"""SciPy sparse matrices: a few columns at a time as a frame, and features as a matrix again."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featsift.errors import FeatsiftError
from featsift.memory import require_memory

SMALL_CELLS = 5_000_000  # a matrix of this many is made dense, and is a table like any other
FEWER_COLUMNS = "Drop the empty columns, or hash into fewer."
_NAME_BYTES = 70


def is_sparse(source: object) -> bool:
    """Whether it is a sparse matrix or a `SparseTable`. SciPy is not imported to find out."""
    module = sys.modules.get("scipy.sparse")
    return isinstance(source, SparseTable) or (module is not None and module.issparse(source))


@dataclass(frozen=True, eq=False)
class SparseTable:
    """The columns of a sparse matrix, and then those of a frame, such as the target."""

    matrix: Any  # as it was given, and never changed
    names: Sequence[str]  # of the matrix's columns
    frame: pl.DataFrame
    screened_rows: np.ndarray | None = None  # of the checked rows, all that a screen may learn from

    @classmethod
    def of(cls, matrix: Any, names: Sequence[str] | None = None) -> "SparseTable":
        if isinstance(matrix, cls):
            return matrix
        if matrix.ndim != 2:
            raise FeatsiftError(
                f"the sparse array has shape {matrix.shape}; a table needs rows × columns."
            )
        if matrix.dtype.kind not in "biuf":
            raise FeatsiftError(f"the matrix holds {matrix.dtype} values. Pass real numbers.")
        height, width = matrix.shape
        require_memory(_NAME_BYTES * width, f"naming {width:,} columns", FEWER_COLUMNS)
        return cls(matrix, names or [f"x{i}" for i in range(width)], pl.DataFrame(height=height))

    @property
    def columns(self) -> list[str]:
        return [*self.names, *self.frame.columns]

    @property
    def is_small(self) -> bool:
        height, width = self.matrix.shape
        return height * width <= SMALL_CELLS

    @cached_property
    def by_column(self) -> Any:
        """A copy in CSC form with sorted indices, and no duplicate entry or stored zero."""
        return _canonical(self.matrix)

    def to_frame(self, names: Collection[str]) -> pl.DataFrame:
        """These columns of the matrix, dense and in its order, and then those of the frame."""
        positions, height = self._locate(names), self.matrix.shape[0]
        what = f"making {len(positions):,} columns of {height:,} rows dense"
        require_memory(8 * height * len(positions), what, "Pass fewer rows of the matrix.")
        dense = self._densify(self.by_column[:, positions], positions)
        return dense.hstack(self.frame) if self.frame.width else dense

    def iter_blocks(self, names: Collection[str]) -> Iterator[pl.DataFrame]:
        """These columns of the matrix, dense, in blocks of rows. There is at least one block."""
        positions = self._locate(names)
        is_indexable = self.matrix.format in ("csr", "csc")
        rows = (self.matrix if is_indexable else self.matrix.tocsr())[:, positions].tocsr()
        step = max(1, SMALL_CELLS // max(1, len(positions)))
        for start in range(0, max(1, rows.shape[0]), step):
            yield self._densify(_canonical(rows[start : start + step]), positions)

    def _locate(self, names: Collection[str]) -> np.ndarray:
        wanted = set(names)
        return np.flatnonzero([name in wanted for name in self.names])

    def _densify(self, columns: Any, positions: np.ndarray) -> pl.DataFrame:
        height = columns.shape[0]
        dense = {}
        for at, position in enumerate(positions):
            stored = slice(columns.indptr[at], columns.indptr[at + 1])
            values = np.zeros(height, float if columns.dtype.itemsize > 8 else columns.dtype)
            values[columns.indices[stored]] = columns.data[stored]
            dense[self.names[position]] = pl.Series(values, nan_to_null=True)
        return pl.DataFrame(dense) if dense else pl.DataFrame(height=height)


def _canonical(matrix: Any) -> Any:
    from scipy.sparse import csc_array

    columns = csc_array(matrix.tocsc(copy=True))
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def to_matrix(blocks: Iterable[pl.DataFrame], like: Any) -> Any:
    """Blocks of rows as one matrix of floats, in which a missing value is a stored NaN.

    It is a sparse array or a sparse matrix as `like` is, in CSC form if that is, and else in CSR.
    """
    from scipy import sparse

    family = sparse.csr_array if isinstance(like, sparse.sparray) else sparse.csr_matrix
    stacked = sparse.vstack([family(_to_floats(block)) for block in blocks], format="csr")
    return stacked.tocsc() if like.format == "csc" else stacked


def _to_floats(features: pl.DataFrame) -> np.ndarray:
    """A text feature of a matrix is a column of codes, which become numbers again."""
    values = np.empty(features.shape, order="F")
    for position, series in enumerate(features):
        if series.dtype == pl.String:
            series = series.replace({"true": "1", "false": "0"})
        numbers = series.cast(pl.Float64, strict=False)
        if numbers.null_count() > series.null_count():
            raise FeatsiftError(
                f"the feature {series.name!r} is text, which a sparse matrix cannot hold. "
                "Pass its inputs as a frame."
            )
        values[:, position] = numbers.to_numpy()
    return values
