"""The scores of trials in the search's folds, on this machine's threads or on a cluster."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from featsift.model_selection.evaluator import Evaluator, Fold, Subset
from featsift.model_selection.subsampling import map_sampled_folds
from featsift.models.metrics import UndefinedScoreError
from featsift.tuning.space import Trial

MOST_ROWS = 20_000  # on each side of a fold of the search; the final fit takes every row


class TrialScores:
    """Each trial's score in each fold, computed once. Both are known by their numbers."""

    def __init__(self, evaluator: Evaluator, features: Subset) -> None:
        self._evaluator, self._features = evaluator, features
        self._known: dict[tuple[int, int], float | UndefinedScoreError] = {}

    def work_ahead(self, trials: Mapping[int, Trial], folds: Iterable[int]) -> None:
        """Fit all these trials in all these folds side by side."""
        new = [(n, fold) for fold in folds for n in trials if (n, fold) not in self._known]
        jobs = [(trials[number], fold) for number, fold in new]
        workers = self._evaluator.workers.for_coarse_work()
        scores = workers.map(_score_trial, jobs, self._evaluator, self._features)
        self._known.update(zip(new, scores, strict=True))

    def score(self, number: int, trial: Trial, folds: range) -> list[float]:
        self.work_ahead({number: trial}, folds)
        scores = []
        for fold in folds:
            if isinstance(score := self._known[number, fold], UndefinedScoreError):
                raise score
            scores.append(score)
        return scores


def _score_trial(
    job: tuple[Trial, int], evaluator: Evaluator, features: Subset
) -> float | UndefinedScoreError:
    trial, number = job
    learner = replace(evaluator.learner, model=trial)
    one_fold = replace(evaluator, learner=learner, given_splits=[evaluator.splits[number]])
    try:
        limits = {"train": MOST_ROWS, "test": MOST_ROWS}
        return map_sampled_folds(one_fold, _score_fold, [features], **limits)[0]
    except UndefinedScoreError as error:  # which must not end the other trials
        return error


def _score_fold(fold: Fold) -> float:
    return fold.learner.metric(fold.learner.fit(fold.train), fold.test)
