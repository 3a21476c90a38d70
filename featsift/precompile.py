"""Compile every kernel ahead of time, as the install does: python -m featsift.precompile [FOLDER]

A new kernel needs a line in `SIGNATURES`, whose types `python tests/run_kernels.py` prints.
The build has only NumPy and Numba, so the module of a kernel imports no other library at its top.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

from numba import boolean, float32, float64, int32, int64, uint8, uint16, uint32
from numba.core.types import Array, BaseTuple

from featsift import compiling
from featsift.generators import beam_scores
from featsift.models.additive import smoothing
from featsift.models.trees import binning, growing
from featsift.stats import rank_polynomials


def array(dtype: Any, dimensions: int) -> Any:
    """The type of a writable array in C's order."""
    return Array(dtype, dimensions, "C")


def record(named_tuple: type, *fields: Any) -> Any:
    return BaseTuple.from_types(fields, named_tuple)


VECTOR, MATRIX = array(float64, 1), array(float64, 2)
RANKS, CODES, CELLS = array(uint8, 2), array(uint16, 2), array(uint32, 2)
BINNED = record(growing.Binned, CODES, array(int64, 1), array(int64, 1))
BINS = record(binning.Bins, MATRIX, CODES, array(int64, 1), array(int64, 1))
SCORES = array(float64, 3)
RULES = record(growing.Rules, *[float64] * len(growing.Rules._fields))
TREES = record(growing.Trees, array(int64, 2), array(int64, 1), array(int32, 3), MATRIX, MATRIX)
ROWS = (CELLS, MATRIX, VECTOR, MATRIX)  # their cells, shares, curvature and gradient

# Each kernel, and the types of its arguments. One that is called in two ways has two lines.
SIGNATURES: list[tuple[Any, ...]] = [
    (beam_scores.score, MATRIX, MATRIX, array(int64, 1), array(int64, 1), MATRIX, boolean, SCORES),
    (binning._find_bins, MATRIX, array(boolean, 1), int64, float64, BINS),
    (binning._find_codes, MATRIX, BINS, CODES),
    (growing.boost, BINNED, RULES, int64, MATRIX, VECTOR, MATRIX, TREES),
    (growing.predict, BINNED, TREES, MATRIX),
    (rank_polynomials.find_ranks, MATRIX, MATRIX, RANKS),
    (rank_polynomials.fit_polynomials, RANKS, VECTOR, float64, array(float64, 3)),
    (rank_polynomials.expand, RANKS, array(float64, 3), array(float32, 1), array(float32, 3)),
    (rank_polynomials.sum_powers, RANKS, array(float32, 2), array(float32, 3)),
    (smoothing.smooth, *ROWS, MATRIX, array(float64, 3), VECTOR, float64, boolean),
    (smoothing.move, *ROWS, MATRIX, MATRIX, MATRIX, float64),
    (smoothing.interpolate, CELLS, MATRIX, MATRIX),
    (smoothing.locate, VECTOR, VECTOR, VECTOR),
]


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for kernel, *arguments in SIGNATURES:
        compiling.save_precompiled(kernel, tuple(arguments), folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]))
    else:
        shutil.rmtree(compiling.PRECOMPILED, ignore_errors=True)
        main(compiling.PRECOMPILED)
