"""What the user of a single method must be told about its result."""

from collections.abc import Iterator, Sequence

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.errors import listed
from featsift.selection import Selection
from featsift.selectors.impurity import has_importances
from featsift.settings import Settings

GIVEN_RANKING = (
    "The ranking was given, so it could not be made again inside each fold. If it saw these rows, "
    "the cut may keep columns that are only lucky: check it with evaluate, or set max_features."
)
_NOTHING = "Nothing beats a constant prediction"
_OWN_MODEL = (
    "univariate_scores",
    "mrmr_ranking",
    "linear_coefficients",
    "lasso_coefficients",
    "ridge_coefficients",
    "stability_scores",
    "expanded_features",
)


def on_method(data: CheckedData, settings: Settings, result: pl.DataFrame) -> Iterator[str]:
    method = settings.method
    if method == "impurity_importance":
        yield (
            "Impurity importance has two biases: correlated columns share their credit, and "
            "columns with many values gain it. permutation_importance is free of the second."
        )
    if method == "linear_coefficients" and result.height >= data.height - 1:
        yield (
            f"With {result.height:,} columns and {data.height:,} rows, many sets of coefficients "
            "fit exactly, so these mean little. Use lasso_coefficients or ridge_coefficients."
        )
    if method == "stability_scores" and settings.lasso_alpha and not settings.stability_method:
        yield "With lasso_alpha fixed there is no bound on false picks. Unset it to have one."
    if settings.preset == "staged" and "kept" in result.columns and settings.univariate_count != 0:
        yield (
            f"{method} saw only columns that a test on the same rows had passed, so it makes more "
            "false picks than it does by itself."
        )
    if settings.estimator is not None and (others := _without_estimator(str(method), settings)):
        yield (
            f"{' and '.join(others)} {'do' if others[1:] else 'does'} not rank with your "
            "estimator, which only scores held-out rows. rfe_ranking and permutation_importance do."
        )


def _without_estimator(method: str, settings: Settings) -> list[str]:
    """This method, or those that it is made of, if they have a model of their own or none."""
    if method == "consensus_ranking":
        return [
            n for part in settings.consensus_methods for n in _without_estimator(part, settings)
        ]
    if method == "stability_scores" and settings.stability_method:
        return _without_estimator(settings.stability_method, settings)
    if method == "impurity_importance":
        return [] if has_importances(settings.estimator) else [method]
    return [method] if method in _OWN_MODEL else []


def on_passing_a_rule(names: Sequence[str], settings: Settings) -> list[str]:
    if not names:
        return []
    return [
        f"{settings.method} does not itself keep {listed(names)}, which max_features takes in. "
        "Leave max_features unset to stay within its limit on false picks."
    ]


def rule_of(ranking: pl.DataFrame, settings: Settings) -> str:
    """Why a method that keeps columns by a rule of its own does not keep one."""
    if settings.method == "stability_scores" and "threshold" in ranking.columns:
        return f"picked in under {ranking['threshold'][0]:.0%} of the half-samples"
    if settings.method == "univariate_scores":
        return f"not significant at a false discovery rate of {settings.false_discovery_rate:g}"
    return "which does not keep it"


def on_outcome(selection: Selection, method: str, has_signal: bool) -> list[str]:
    """The warnings, put right for a method whose choice is not decided by held-out error."""
    if has_signal and not selection.features:
        return [
            *(each for each in selection.warnings if not each.startswith(_NOTHING)),
            f"{method} kept no feature, though the columns do predict the target. "
            "Loosen its settings, or use another method.",
        ]
    if selection.features and not has_signal:
        return [*selection.warnings, f"{_NOTHING} on held-out rows, so these may be only lucky."]
    return selection.warnings
