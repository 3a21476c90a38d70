"""Select for every kind of target and column, and fail if a kernel's signature is not precompiled.

With --installed, also fail if anything was compiled. It needs a process of its own, since tests
call kernels in ways that no run does.
"""

import sys

import numpy as np
import polars as pl
from numba.extending import is_jitted
from tables import planted, select

from featsift.compiling import count_compile_seconds
from featsift.precompile import SIGNATURES


def list_kernels():
    """Those that are loaded. A helper is compiled into the kernels that call it."""
    modules = [each for name, each in list(sys.modules.items()) if name.startswith("featsift.")]
    jitted = {each for module in modules for each in vars(module).values() if is_jitted(each)}
    return {each for each in jitted if not each.targetoptions.get("no_cpython_wrapper")}


def describe(kernel, arguments):
    return f"{kernel.__module__}.{kernel.__name__}({', '.join(map(str, arguments))})"


def with_all_kinds(classes=0):
    table, rng = planted(300, classes=classes), np.random.default_rng(0)
    words = rng.choice([f"word{n}" for n in range(40)], (table.height, 6))
    notes = [" ".join(each) for each in words]
    return table.with_columns(
        pl.col("x2").cast(pl.Float32),
        pl.col("x3").cast(pl.Int8),
        x4=pl.when(pl.col("x4") > 1.3).then("x4"),
        level=(pl.col("x0") * 4).cast(int).cast(str) + "th",
        note=pl.Series(notes)
        + pl.when(pl.col("x1") > 2).then(pl.lit(" bad")).otherwise(pl.lit("")),
    )


def main():
    counts = with_all_kinds().with_columns(pl.col("y").abs().cast(int))
    select(counts, task="count", weights="x5")
    events = (pl.col("x5") > 1.5).alias("event")
    select(counts.with_columns(events, pl.col("y") + 1), task="survival", event="event")
    for model in ("trees", "linear"):
        select(with_all_kinds(), model=model)
        select(with_all_kinds(2), model=model, weights="x5")
        for classes in (3, 7):  # a tree for each class, and shared trees
            select(with_all_kinds(classes), model=model, operators="")
    select(with_all_kinds(2), model="linear", monotone={"x0": 1})

    listed = {describe(kernel, arguments) for kernel, *arguments in SIGNATURES}
    called = {describe(kernel, each) for kernel in list_kernels() for each in kernel.signatures}
    assert called <= listed, "add to SIGNATURES:\n" + "\n".join(called - listed)
    assert listed <= called, "no run here calls:\n" + "\n".join(listed - called)
    if "--installed" in sys.argv:
        assert not count_compile_seconds(), "the install's machine code was not used"


if __name__ == "__main__":
    main()
