"""Loading SciPy and scikit-learn, which a drawing of the graph does without.

They take over a second to import. So the modules behind the nodes write `scipy.stats.f`, which
SciPy imports on first use, and import from scikit-learn inside their functions.
"""

import functools
from importlib import import_module

_MODULES = (
    *("scipy.cluster", "scipy.fft", "scipy.stats", "sklearn.compose", "sklearn.covariance"),
    *("sklearn.ensemble", "sklearn.feature_selection", "sklearn.pipeline"),
)


@functools.cache
def load_libraries() -> None:
    """Call before any work, since a limit on threads reaches only the libraries that are loaded."""
    for name in _MODULES:
        import_module(name)
