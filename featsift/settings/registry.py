"""Every single method, with its traits. All lists of methods derive from this one."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from featsift.errors import FeatsiftError, did_you_mean
from featsift.settings.shared import BASIC_TASKS, EVERY_TASK

Kind = Literal[
    "ranker",  # ranks straight from the data, so `stability_scores` can repeat it on subsamples
    "resampler",  # repeats its own fits; like a ranker, it can vote in `consensus_ranking`
    "consensus",  # made of votes; like both of those, it can end the `staged` funnel
    "test",  # its error rate would not hold after a screen, so it stands alone
    "filter",  # never looks at the target
    "core_stage",  # a stage of the core flow, at which the flow then stops
    "components",  # replaces the columns with combinations of them
    "expansion",  # adds curved terms, and ranks them with the columns
]


@dataclass(frozen=True)
class Method:
    """`name` is that of the method's node. The defaults also describe a node of the user's."""

    name: str
    kind: Kind | None = None
    ignores_estimator: bool = False  # it ranks with a model of its own, or with none
    linear: bool = False  # a linear model, not a booster, decides where its ranking is cut
    sparse: bool = False  # a score of 0 means that the column was never picked
    compared: bool = False  # `compare` runs it by default
    votes: bool = False  # `consensus_ranking` includes it by default
    second_opinion: int | None = None  # its place among the cheap rankings that a report adds
    definitions: str | None = None  # the node that defines its new features
    tasks: tuple[str, ...] = BASIC_TASKS  # the kinds of target that it applies to


# A forest favours a column that only changes the variance, as what predicts censoring does.
_UNCENSORED = tuple(task for task in EVERY_TASK if task != "survival")
_TARGETS = {"count": "counts", "survival": "survival times", "multioutput": "several targets"}
_METHODS = (
    Method(
        "univariate_scores",
        "ranker",
        ignores_estimator=True,
        compared=True,
        votes=True,
        second_opinion=2,
        tasks=EVERY_TASK,
    ),
    Method(
        "mrmr_ranking",
        "ranker",
        ignores_estimator=True,
        compared=True,
        second_opinion=3,
        tasks=EVERY_TASK,
    ),
    Method("linear_coefficients", "ranker", ignores_estimator=True, linear=True),
    Method(
        "lasso_coefficients",
        "ranker",
        ignores_estimator=True,
        linear=True,
        sparse=True,
        compared=True,
        votes=True,
    ),
    Method("ridge_coefficients", "ranker", ignores_estimator=True, linear=True),
    Method("importance_ranking", "ranker", tasks=EVERY_TASK),
    Method("impurity_importance", "ranker", votes=True, tasks=_UNCENSORED),
    Method("permutation_importance", "ranker", tasks=EVERY_TASK),
    Method("rfe_ranking", "ranker", compared=True, votes=True, tasks=EVERY_TASK),
    Method(
        "stability_scores",
        "resampler",
        ignores_estimator=True,
        sparse=True,
        compared=True,
        second_opinion=1,
        tasks=EVERY_TASK,
    ),
    Method("shadow_test", "resampler", compared=True, tasks=_UNCENSORED),
    Method("consensus_ranking", "consensus", tasks=EVERY_TASK),
    Method("discoveries", "test", ignores_estimator=True, tasks=EVERY_TASK),
    Method("variance_filtered_set", "filter", tasks=EVERY_TASK),
    # These three in the order in which they run.
    Method("correlation_pruned_set", "core_stage", tasks=EVERY_TASK),
    Method("cluster_representatives", "core_stage", tasks=EVERY_TASK),
    Method("rfecv_support", "core_stage", tasks=EVERY_TASK),
    Method("pca_components", "components", definitions="pca_definitions", tasks=EVERY_TASK),
    Method("lda_components", "components", definitions="lda_definitions"),
    Method(
        "expanded_features",
        "expansion",
        ignores_estimator=True,
        linear=True,
        sparse=True,
        definitions="expanded_definitions",
    ),
)
METHODS = {method.name: method for method in _METHODS}


def list_names(*kinds: Kind) -> tuple[str, ...]:
    return tuple(method.name for method in _METHODS if method.kind in kinds)


RANKERS = list_names("ranker")
VOTERS = list_names("ranker", "resampler")
SELECTORS = list_names("ranker", "resampler", "consensus")
CORE_STAGES = list_names("core_stage")
COMPONENTS = list_names("components")
DEFAULT_VOTERS = tuple(method.name for method in _METHODS if method.votes)
COMPARED = ("auto", *(method.name for method in _METHODS if method.compared))
_OPINIONS = {method.second_opinion: method.name for method in _METHODS if method.second_opinion}
SECOND_OPINIONS = tuple(_OPINIONS[place] for place in sorted(_OPINIONS))


# Whether the settings being validated come with modules, which may hold methods of the user's.
users_methods = ContextVar("users_methods", default=False)


def is_among(name: str, methods: Iterable[str]) -> bool:
    """Whether a setting that takes these methods may take this name."""
    return name in methods or (users_methods.get() and name not in METHODS)


def look_up(name: str) -> Method:
    """The method's record, or one without traits for a node of the user's."""
    return METHODS.get(name, Method(name, tasks=EVERY_TASK))


def require_task(name: str, task: str) -> None:
    """Refuse a method that does not apply to this kind of target, and name those that do."""
    if task not in (method := look_up(name)).tasks:
        voting = " For consensus_ranking, name some of those in consensus_methods."
        raise refuse(name, task, _suggest_methods(task) + voting * method.votes)


def require_basic_task(what: str, task: str, fix: str | None = None) -> None:
    """Refuse what is only for one target of numbers or classes."""
    if task not in BASIC_TASKS:
        raise refuse(what, task, fix)


def refuse(what: str, task: str, fix: str | None = None) -> FeatsiftError:
    """The error for what does not apply to a task. By default the fix is another method."""
    fix = fix or _suggest_methods(task)
    return FeatsiftError(f"{what} does not apply to {_TARGETS.get(task, task)}. {fix}")


def _suggest_methods(task: str) -> str:
    methods = ", ".join(name for name in VOTERS if task in METHODS[name].tasks)
    return f"Use the preset auto, which is the default, or discoveries, or one of {methods}."


def method_hint(name: str, known: Iterable[str] = METHODS) -> str:
    """A sentence, with a leading space, that names the nearest method, or else all of them."""
    known = list(known)
    started = [other for other in known if name and other.startswith(name.casefold())]
    nearest = did_you_mean(started[0] if started else name, known)
    return nearest or f" Use one of {', '.join(known)}."
