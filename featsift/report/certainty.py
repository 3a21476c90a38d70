"""How far a selection depends on the rows that it was made on, and what to do if it does."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from featsift.evaluation import Evaluation
from featsift.messages.text import counted, quoted


class Votes(NamedTuple):
    """How many of the evaluation's folds chose a feature, and how many chose it or one like it."""

    own: int
    family: int
    folds: int

    def __str__(self) -> str:
        return f"{self.own} of {counted(self.folds, 'fold')}"


def count_folds(evaluation: Evaluation) -> int:
    return evaluation.scores["fold"].n_unique()


def count_votes(features: Sequence[str], evaluation: Evaluation) -> dict[str, Votes]:
    folds = count_folds(evaluation)
    own = dict(evaluation.frequencies.iter_rows())
    family = own | {
        row["feature"]: row["family_frequency"] for row in evaluation.families.iter_rows(named=True)
    }
    return {
        name: Votes(round(folds * own.get(name, 0)), round(folds * family.get(name, 0)), folds)
        for name in features
    }


def list_doubtful(features: Sequence[str], evaluation: Evaluation) -> list[str]:
    """Those that half of the folds or more did without, and without anything similar."""
    return [
        name
        for name, votes in count_votes(features, evaluation).items()
        if votes.folds > 1 and 2 * max(votes.own, votes.family) <= votes.folds
    ]


def describe_certainty(
    features: Sequence[str], evaluation: Evaluation, columns: Collection[str]
) -> Iterator[str]:
    """A few sentences, in which a feature counts as stable if over half of the folds chose it.

    `columns` are the table's own, which `keep` can name, as it cannot a generated feature.
    """
    votes, folds = count_votes(features, evaluation), count_folds(evaluation)
    if not features:
        return
    if folds == 1:
        yield "The evaluation had one fold, which cannot show how stable the selection is."
        return
    unstable = [name for name in features if 2 * votes[name].own <= folds]
    doubtful = list_doubtful(features, evaluation)
    replaced = [name for name in unstable if name not in doubtful]
    stable = len(features) - len(unstable)
    if len(features) == 1:
        which = "this feature was" if stable else "this feature was not"
    elif unstable:
        verb = "were" if stable > 1 else "was"
        which = f"{stable or 'none'} of the {len(features):,} features {verb}"
    else:
        which = "each feature was"
    degree = "partly stable" if stable and 2 * len(doubtful) < len(features) else "not stable"
    yield (
        f"The selection is {degree if unstable else 'stable'}: {which} chosen again in most of "
        f"the evaluation's {folds} folds."
    )
    if replaced:
        advice = " To settle on a column, name it in keep." * any(n in columns for n in replaced)
        yield (
            f"For {quoted(replaced)}, a similar feature often took the place. The information is "
            f"needed, but which feature carries it is partly chance.{advice}"
        )
    if doubtful:
        yield (
            f"Half of the folds or more did without {quoted(doubtful)}, or anything similar, so "
            "draw no conclusions from that choice. For a steadier selection, add rows or lower "
            "max_features. To test which columns matter, use the method discoveries."
        )
