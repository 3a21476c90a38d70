"""What the selections of the outer folds have in common, and how they do at each size."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import polars as pl

from featsift.execution.budget import Deadline, get_deadline
from featsift.features.feature import Feature
from featsift.model_selection import nested
from featsift.model_selection.evaluator import Evaluator, Subset
from featsift.model_selection.nested import Scored
from featsift.selection import Selection
from featsift.selection.frontier import Point, tabulate
from featsift.selectors.frontier import list_scored_sizes, measure_points
from featsift.selectors.substitutes import SAME_FAMILY, compare_features

MAX_COMPARED = 1000  # the most often chosen features, among which families are worked out


def count_features(selections: Sequence[Selection]) -> pl.DataFrame:
    """Each feature with the share of folds that chose it, the commonest first."""
    counts = Counter(name for each in selections for name in each.features).most_common()
    return pl.DataFrame(
        [(name, count / len(selections)) for name, count in counts],
        {"feature": pl.String, "frequency": pl.Float64},
        orient="row",
    )


def list_usual_features(selections: Sequence[Selection], final: Selection | None) -> list[Feature]:
    """The features of `final`, and those of the folds whose inputs half of the folds combined.

    One fold may have `a/b` where another has `b/a`, so it is the inputs that are counted.
    """
    used = Counter(
        key for each in selections for key in {frozenset(f.inputs) for f in each._chosen}
    )
    chosen = (feature for each in selections for feature in each._chosen)
    usual = [each for each in chosen if 2 * used[frozenset(each.inputs)] >= len(selections)]
    return list({each.name: each for each in (*(final._chosen if final else ()), *usual)}.values())


def count_families(
    evaluator: Evaluator, selections: Sequence[Selection], final: Selection | None
) -> pl.DataFrame:
    """Beside each frequency, that of the feature's family: it, and the features much like it.

    The features of `final` have a row too, even if no fold chose them.
    """
    frequencies = dict(count_features(selections).iter_rows())
    extra = final._chosen if final else ()
    known = {each.name: each for selection in selections for each in selection._chosen}
    known |= {each.name: each for each in extra}
    names = list(dict.fromkeys([*frequencies, *known]))
    compared = tuple(known[name] for name in names[:MAX_COMPARED])
    matrix = compare_features(evaluator.data, compared, compared, evaluator.learner.seed)
    families = {name: [name] for name in names}
    for name, row in zip(names, matrix, strict=False):
        families[name] += [
            names[at] for at in np.flatnonzero(row >= SAME_FAMILY) if names[at] != name
        ]
    chosen = [set(each.features) for each in selections]
    rows = [
        (name, frequencies.get(name, 0.0), np.mean([bool(c & {*family}) for c in chosen]), family)
        for name, family in families.items()
    ]
    schema = {
        "feature": pl.String(),
        "frequency": pl.Float64(),
        "family_frequency": pl.Float64(),
        "family": pl.List(pl.String),
    }
    return pl.DataFrame(rows, schema, orient="row")


def score_frontier(evaluator: Evaluator, selections: Sequence[Selection]) -> pl.DataFrame:
    """Each fold's own set of each size, scored on that fold's test rows.

    A fold whose frontier ends sooner gives its largest set. `features` are those that most folds
    had at that size, and `cost` is the folds' mean.
    """
    frontiers = [each._get_frontier() for each in selections]
    sizes = sorted({size for frontier in frontiers for size in frontier.sizes})
    usual = round(np.mean([len(each.features) for each in selections]))

    def find_commonest(size: int) -> list[str]:
        counts = Counter(f.name for each in frontiers for f in each.get_subset(size))
        return [name for name, _ in counts.most_common(size)]

    scored = list_scored_sizes(sizes[0], sizes[-1], usual) if sizes else []
    jobs = [(size, [tuple(each.get_subset(size)) for each in frontiers]) for size in scored]
    points = evaluator.workers.map(_score_size, jobs, evaluator, get_deadline())
    return tabulate(
        {size: find_commonest(size) for size in sizes},
        [float(np.mean([each.measure_cost(size) for each in frontiers])) for size in sizes],
        tuple(chain.from_iterable(points)),
        evaluator.learner.metric.name(evaluator.data),
    )


def _score_size(
    job: tuple[int, Sequence[Subset]], evaluator: Evaluator, deadline: Deadline
) -> tuple[Point, ...]:
    """One point of the curve, or none if it is undefined or time is up."""
    size, subsets = job
    sizes = [] if deadline.passed else [size]
    return measure_points(lambda _: nested.score_quickly(evaluator, subsets), sizes)


def score_targets(
    evaluator: Evaluator,
    selected: Sequence[Scored],
    everything: Sequence[Scored],
    constant: Sequence[Scored],
) -> pl.DataFrame:
    """A row for each target, in its own units. Each argument has an item for each fold."""
    rows = []
    for place, data in enumerate(evaluator.data.target_kind.split(evaluator.data)):
        own = [
            [each.by_target[place] if each.by_target else each for each in folds]
            for folds in (selected, everything, constant)
        ]
        means = [pl.Series([each.score for each in folds]).fill_nan(None).mean() for folds in own]
        gain = nested.compared(own[0], own[1], evaluator.splits)
        rows.append((data.target, evaluator.learner.metric.name(data), *means, *gain, gain.outcome))
    figures = dict.fromkeys(
        ("selected", "all", "constant", "difference", "low", "high"), pl.Float64
    )
    schema = {"target": pl.String, "metric": pl.String, **figures, "outcome": pl.String}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)
