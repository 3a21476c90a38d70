"""Loading libraries that are slow to import, or that may fail to.

SciPy and scikit-learn take over a second, and a drawing of the graph does without them. So the
modules behind the nodes write `scipy.stats.f`, which SciPy imports on first use, and import from
scikit-learn inside their functions.
"""

import contextlib
import functools
import gc
import os
from collections.abc import Iterator
from importlib import import_module

_MODULES = (
    *("scipy.cluster", "scipy.fft", "scipy.stats", "sklearn.compose", "sklearn.covariance"),
    *("sklearn.ensemble", "sklearn.feature_selection", "sklearn.pipeline"),
)


@contextlib.contextmanager
def pausing_garbage_collector() -> Iterator[None]:
    """For imports, whose objects it would search again and again, and find nothing to free."""
    if not gc.isenabled():  # by the caller's choice, or by a pause that has yet to end
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@functools.cache
@pausing_garbage_collector()
def load_libraries() -> None:
    """Call before any work, since a limit on threads reaches only the libraries that are loaded."""
    for name in _MODULES:
        import_module(name)


def load_hamilton_plugins() -> None:
    """Load them as Hamilton does on its first import, but pass over any that fails.

    They import XGBoost and LightGBM, which fail without OpenMP by an error that Hamilton does not
    expect. Work that needs one of those then says what to install, and other work goes ahead.
    """
    from hamilton import registry

    if registry.INITIALIZED or os.environ.get(registry.HAMILTON_AUTOLOAD_ENV) == "0":
        return
    registry.INITIALIZED = True
    for name in registry.HAMILTON_EXTENSIONS:
        with contextlib.suppress(Exception):
            registry.load_extension(name)
