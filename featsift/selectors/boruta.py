"""All relevant columns, found as Boruta finds them: by beating shuffled copies, time after time."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl
import scipy
from joblib import effective_n_jobs

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.splits import iter_shuffles, subsample
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.messages import reasons
from featsift.messages.reasons import Reason
from featsift.messages.text import counted
from featsift.models.learner import Learner
from featsift.models.scaling import require_copies
from featsift.models.trees.catalogue import make_shadow_forest

STAGE = "model"
LEVEL = 0.05
BATCH, MOST_ROUNDS = 6, 36
FEWEST_SHADOWS = 20  # a lucky column beats the best of only a few shadows too easily
CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 2000, 20_000


@dataclass(frozen=True)
class _ShadowRounds(Reason):
    hits: int
    rounds: int

    def __str__(self) -> str:
        return (
            "was more important than every shuffled copy of a column in "
            f"{self.hits} of {counted(self.rounds, 'round')}"
        )


class Relevant(_ShadowRounds):
    code = "relevant"
    kept = True


class Irrelevant(_ShadowRounds):
    code = "irrelevant"


class Undecided(_ShadowRounds):
    code = "undecided"

    def __str__(self) -> str:
        return f"{super().__str__()}, which is inconclusive"


def verdicts(data: CheckedData, learner: Learner, workers: Workers) -> pl.DataFrame:
    """Kept if it beats the best shadow more often than not, allowing for the number of columns."""
    rows = subsample(data, int(np.clip(CELLS // data.width, FEWEST_ROWS, MOST_ROWS)), learner.seed)
    require_copies(rows, 4 * min(BATCH, effective_n_jobs(workers.n_jobs)), "shadow_test")
    learner = learner.by_default(make_shadow_forest(rows.height))
    hits, rounds, totals = np.zeros((3, data.width))
    confirmed, rejected = np.zeros((2, data.width), bool)
    for start in range(0, MOST_ROUNDS, BATCH):
        remaining = np.flatnonzero(~rejected | data.must_keep)
        shared = (rows, remaining, learner, workers.deadline)
        for result in workers.map(_round, range(start, start + BATCH), *shared):
            if result is not None:
                hits[remaining] += result[0]
                totals[remaining] += result[1]
                rounds[remaining] += 1
        confirmed |= scipy.stats.binom.sf(hits - 1, rounds, 0.5) < LEVEL / data.width
        rejected |= ~confirmed & (scipy.stats.binom.cdf(hits, rounds, 0.5) < LEVEL)
        if (confirmed | rejected).all():
            break
        if workers.deadline.passed:  # too few rounds for the test, so a clean record must do
            confirmed |= hits == rounds
            break
    scores, found = totals / rounds, []
    order = np.lexsort((-scores, ~(confirmed | data.must_keep)))
    for at in order:
        record = int(hits[at]), int(rounds[at])
        reason: Reason
        if data.must_keep[at]:
            reason = reasons.NamedInKeep()
        elif confirmed[at]:
            reason = Relevant(*record)
        elif rejected[at]:
            reason = Irrelevant(*record)
        else:
            reason = Undecided(*record)
        found.append(Verdict.of(data.names[at], STAGE, reason))
    aside = result_frames.unscorable(data)
    score = pl.Series([*scores[order].tolist(), *[None] * len(aside)], dtype=pl.Float64)
    return result_frames.verdicts([*found, *aside]).with_columns(score=score)


def _round(
    number: int, data: CheckedData, remaining: np.ndarray, learner: Learner, deadline: Deadline
) -> tuple[np.ndarray, np.ndarray] | None:
    """Whether each remaining column beat every shadow, and its share of the importance."""
    if number and deadline.passed:
        return None
    rng = np.random.default_rng([learner.seed, number])
    copies = -(-FEWEST_SHADOWS // data.width)
    shadows = [data.X.T[:, order] for order in islice(iter_shuffles(data, rng), copies)]
    columns = data.take(columns=remaining).columns + data.columns * copies
    both = replace(data, columns=columns, X=np.vstack([data.X.T[remaining], *shadows]).T)
    worth = np.abs(replace(learner, seed=int(rng.integers(2**31))).fit(both).importances)
    real = worth[: len(remaining)]
    return real > worth[len(remaining) :].max(), real / (worth.sum() or 1.0)
