"""The second stage of `auto`: generated features, which must clearly lower the held-out error."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, from_record, inputs_of, to_frame
from featsift.features.kinds.categories import without_levels
from featsift.features.types import ARITHMETIC
from featsift.generators.protocol import Generator, propose_all
from featsift.generators.rounds import Rounds
from featsift.messages import reasons
from featsift.messages.reasons import Reason
from featsift.model_selection.evaluator import Candidate, Evaluator, Subset, as_subset
from featsift.selectors.auto.permutation import list_candidates, measure_permutations
from featsift.selectors.auto.screens import Round, Screen, Shortlists, make_inner_cv
from featsift.selectors.auto.sufficiency import find_law
from featsift.selectors.auto.trials import Trial, work_ahead
from featsift.settings.auto import AutoConfig

ACCEPTED, REJECTED, SCREENED_OUT = "accepted", "rejected", "screened_out"


def generate(
    evaluator: Evaluator,
    all_rows: CheckedData,
    base: Sequence[str],
    rounds: Rounds,
    formulas: Sequence[Feature],
    max_features: int | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """Run the rounds in turn, and give the Definitions of the candidates, with their outcomes.

    What is accepted is fitted on `all_rows`. The `formulas` compete beside those of the data.
    """
    if allowed := [each for each in formulas if rounds.hidden.isdisjoint(each.inputs)]:
        data = replace(evaluator.data, formulas=(*evaluator.data.formulas, *allowed))
        evaluator = replace(evaluator, data=data)
    search = Search(evaluator, base, max_features, config)
    search.add_terms(rounds.hidden)
    search.add_direct(rounds.direct)
    found_law = search.add_nested(rounds.nested)
    if not found_law:  # pairs would only make up for the model's steps
        search.add_screened("pairs", rounds.pairs)
    search.add_screened("tables", rounds.tables)
    search.add_encodings(rounds.encodings)
    search.add_screened("categories", rounds.categories)

    *by_fold, accepted = (
        [each for each in subset if each.name not in all_rows.types]
        for subset in search.trial.subsets
    )
    screened_out = [*search.runners_up, *evaluator.data.formulas]
    outcomes = {ACCEPTED: accepted, REJECTED: search.rejected, SCREENED_OUT: screened_out}
    seen: set[str] = set()
    frames = []
    for outcome, candidates in outcomes.items():
        unseen = {each.name: each for each in candidates if each.name not in seen}
        seen.update(unseen)
        rows = all_rows if outcome == ACCEPTED else evaluator.data
        frame = to_frame(each.fit(rows) for each in unseen.values())
        frames.append(frame.with_columns(outcome=pl.lit(outcome)))
    frames[0] = frames[0].with_columns(_record_folds(by_fold, len(accepted), evaluator.data))
    harmful = pl.Series(sorted(set(search.base) - search.trial.names), dtype=pl.String).implode()
    is_harmful = pl.element().is_in(harmful)
    harmful_inputs = pl.col("inputs").list.filter(is_harmful)
    return pl.concat(frames, how="diagonal").with_columns(
        harmful_inputs=harmful_inputs, tried=pl.len()
    )


def _record_folds(
    by_fold: Sequence[Sequence[Candidate]], count: int, data: CheckedData
) -> pl.Series:
    """For the nth accepted feature, the nth that each fold found on its own training rows."""
    fitted = {each: each.fit(data) for each in set(chain(*by_fold))}
    records = {c: vars(f) | {"parameters": without_levels(f.parameters)} for c, f in fitted.items()}
    rows = ([records[own[n]] if n < len(own) else None for own in by_fold] for n in range(count))
    return pl.Series("in_folds", list(map(json.dumps, rows)), pl.String)


def read_folds(definitions: pl.DataFrame) -> tuple[set[str], list[list[Feature]]]:
    """The names of the accepted features, and what each fold found in their place."""
    if not _has_outcomes(definitions):
        return set(), []
    accepted = definitions.filter(outcome=ACCEPTED)
    by_fold = zip(*map(json.loads, accepted["in_folds"]), strict=True)
    return set(accepted["feature"]), [list(map(from_record, filter(None, own))) for own in by_fold]


def _has_outcomes(definitions: pl.DataFrame) -> bool:
    """Whether this is a whole result of `generate`. Of any other, every feature goes on."""
    if not {"outcome", "in_folds", "harmful_inputs", "tried"} <= set(definitions.columns):
        return False
    return definitions["tried"].eq_missing(definitions.height).all()


def drop_screened_out(definitions: pl.DataFrame) -> pl.DataFrame:
    is_left = pl.col("outcome") != SCREENED_OUT
    return definitions.filter(is_left) if _has_outcomes(definitions) else definitions


def explain_losers(definitions: pl.DataFrame) -> dict[str, Reason]:
    """Why the search turned down candidates, and columns that the model is better off without."""
    rows = definitions.to_dicts() if _has_outcomes(definitions) else []
    causes = {REJECTED: reasons.NoHeldOutGain, SCREENED_OUT: reasons.NoGainOverInputs}
    losers: dict[str, Reason] = {
        row["feature"]: causes[row["outcome"]](tuple(row["inputs"]))
        for row in rows
        if row["outcome"] in causes
    }
    winners = [row for row in rows if row["feature"] not in losers]
    for name in (name for row in rows for name in row["harmful_inputs"] or ()):
        user = next((row["feature"] for row in winners if name in row["inputs"]), None)
        losers[name] = reasons.BetterWithout(user)
    return losers


class Search:
    """A greedy search that starts from the base features. `trial` is what it holds so far."""

    def __init__(
        self,
        evaluator: Evaluator,
        base: Sequence[str],
        max_features: int | None,
        config: AutoConfig,
    ) -> None:
        data = evaluator.data
        if data.kept_formulas:
            evaluator = replace(evaluator, data=data.keeping_formulas())
        self.evaluator = evaluator
        self.config = config
        in_order = [data.names[at] for at in np.sort(data.positions(base))]
        self.base = [name for name in in_order if name not in data.free_text]
        self.texts = [name for name in in_order if name in data.texts]
        forced = (each for each in data.formulas if each.name in data.kept_formulas)
        start = [(*as_subset(self.base), *forced)] * len(evaluator.all_splits)
        self.trial = self._first = Trial(evaluator, config, max_features, start)
        self.rejected: list[Candidate] = []
        self.runners_up: list[Candidate] = []

    def add_terms(self, hidden: Collection[str]) -> None:
        """Each fold's best 1, 2, 4, ... terms, for as long as doubling pays.

        They come before the score of all words, since they are the easier to read.
        """
        shortlists = self._screen("terms", (), [n for n in self.texts if n not in hidden])
        best, misses = self.trial, 0
        for larger in self._list_doublings(shortlists.passed) if shortlists else ():
            if misses > 1 or self.evaluator.deadline.passed:
                break
            pays = larger.measure_net_gain(best, 0) > 0
            best, misses = (larger, 0) if pays else (best, misses + 1)
        if best is not self.trial and best.measure_net_gain(self.trial, self.config.gain_z) > 0:
            self.trial = best

    def add_direct(self, generators: Sequence[Generator]) -> None:
        """Forward selection among those that a model with all of them relies on.

        Each must pay its price, and together they must be a clear gain. One with a noisy gain can
        hide that of the others, so if they are not, those are added that are clear by themselves.
        """
        if self.evaluator.deadline.passed:
            return
        z, candidates = self.config.gain_z, self._list_direct(generators)
        trial = self._select_forward(self._screen_by_permutation(candidates), 0)
        if trial is not self.trial and trial.measure_net_gain(self.trial, z) <= 0:
            trial = self._select_forward(trial.subsets[-1][len(self.trial.subsets[-1]) :], z)
        self.trial = trial

    def _select_forward(self, candidates: Sequence[Candidate], z: float) -> Trial:
        trial = self.trial
        for candidate in candidates:
            larger = trial.change_everywhere((candidate,))
            if not self.evaluator.deadline.passed and larger.measure_net_gain(trial, z) > 0:
                trial = larger
        return trial

    def add_encodings(self, generators: Sequence[Generator]) -> None:
        """Add the encodings of single categories that a model relies on, if together they pay.

        An encoding may serve best in its column's place, and the model may be better off with
        neither. So both sides of the comparison first lose the inputs that do harm.
        """
        config = self.config
        data = self.evaluator.data.only(self.base)
        candidates: Sequence[Candidate] = []
        if data.is_text.any() and not self.evaluator.deadline.passed:
            importances = self._measure_importances(self.base)[-1]
            proposals = propose_all(generators, data, importances, data.width)
            # The counts of equal levels vary in a fold, but are constant once fitted on all rows.
            candidates = list(compress(proposals.candidates, proposals.varies))
        relied_on = self._screen_by_permutation(candidates)
        encoded = self.trial.change_everywhere(tuple(relied_on))
        made = [each for each in self.trial.subsets[-1] if each.name not in data.types]
        inputs = inputs_of([*candidates, *made])
        self.trial = self._drop_harmful(self.trial, inputs)
        if relied_on:
            encoded = self._drop_harmful(encoded, inputs)
            if encoded.measure_net_gain(self.trial, config.gain_z) > 0:
                self.trial = encoded

    def _drop_harmful(self, trial: Trial, names: Sequence[str]) -> Trial:
        """Without each of these times and categories that the model clearly overfits to."""
        data = self.evaluator.data
        for name in names:
            is_free = name in trial.names - data.keep and data.types[name] not in ARITHMETIC
            if is_free and len(trial.names) > 1 and not self.evaluator.deadline.passed:
                without = trial.change_everywhere(removed=[name])
                if without.measure_net_gain(trial, self.config.gain_z) > 0:
                    trial = without
        return trial

    def _screen_by_permutation(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that a model with all of them relies on for held-out rows, the most first."""
        if not candidates:
            return []
        with_all = [(*subset, *candidates) for subset in self.trial.subsets]
        rises = measure_permutations(self.evaluator, with_all, [each.name for each in candidates])
        passed: list[Candidate] = []
        for rise, each in sorted(zip(rises, candidates, strict=True), key=lambda x: -x[0].mean):
            (passed if rise.mean > 0 else self.runners_up).append(each)
        self.rejected += passed  # unless they end up in the trial
        return passed

    def add_nested(self, generators: Sequence[Generator]) -> bool:
        """Add the formulas that the folds agree on, if they pay. Returns whether one is a law.

        So many formulas fit almost alike that a bare majority is often luck.
        """
        shortlists = self._screen("nested", generators, self.base) if generators else None
        if not shortlists or shortlists.agreement < self.config.formula_agreement:
            return False
        best = [passed[:1] for passed in shortlists.passed]
        is_law = find_law(self.evaluator, best, self.trial.result, self.config.gain_z) is not None
        before = self.trial
        self._add_best_count(shortlists.passed, self.config.gain_z)
        if is_law and self.trial is before:
            self.trial = before.change(best)
        return is_law

    def add_screened(self, name: Round, generators: Sequence[Generator]) -> None:
        """Screen candidates in each fold, and accept as many as pay on held-out rows.

        Features that were screened on all rows would look good on any of them. So cross-validation
        judges the procedure: each fold adds its own best m, for m = 1, 2, 4 and so on.
        """
        config = self.config
        if generators and (shortlists := self._screen(name, generators, self.base)):
            z = config.gain_z if name == "categories" else config.pair_z
            # The folds' gain says less about the refit's features if most folds found other ones.
            z = z if shortlists.agreement > 0.5 else config.z
            self._add_best_count(shortlists.passed, z)

    def _screen(
        self, name: Round, generators: Sequence[Generator], columns: Sequence[str]
    ) -> Shortlists | None:
        evaluator = self.evaluator
        if not columns or evaluator.deadline.passed:
            return None
        screen = Screen(
            name,
            generators,
            columns,
            self._measure_importances(columns),
            self.trial.subsets,
            make_inner_cv(evaluator),
            evaluator.gap,
            self.config,
        )
        shortlists = screen.run(evaluator)
        self.rejected += shortlists.passed[-1]
        self.runners_up += shortlists.runners_up
        return shortlists

    def _add_best_count(self, screened: Sequence[Subset], z: float) -> None:
        if self.evaluator.deadline.passed:
            return
        larger = self._list_doublings(screened)
        work_ahead(self.evaluator, larger)
        trials = [(0.0, self.trial)]
        for trial in larger:
            if not self.evaluator.deadline.passed:
                trials.append((trial.measure_net_gain(self.trial, z), trial))
        self.trial = max(trials, key=lambda each: each[0])[1]

    def _list_doublings(self, screened: Sequence[Subset]) -> list[Trial]:
        available = len(screened[-1])
        counts = sorted({min(2**power, available) for power in range(available)})
        return [self.trial.change([passed[:count] for passed in screened]) for count in counts]

    def _list_direct(self, generators: Sequence[Generator]) -> list[Candidate]:
        data = self.evaluator.data
        part = data.only([*self.base, *self.texts, *inputs_of(data.formulas)])
        order = -np.arange(part.width)
        candidates = list_candidates(
            part, generators, order, self.config, self.evaluator.learner.seed
        )
        return [
            each
            for each in candidates
            if each.name not in self.trial.names
            and (each in data.formulas or set(each.inputs) <= {*self.base, *self.texts})
        ]

    def _measure_importances(self, columns: Sequence[str]) -> list[np.ndarray]:
        """In each fold's model of the base features, and in the refit. Free text has none."""
        result = self.evaluator.cross_validate(self._first.subsets, importances=True)
        by_name = (dict(zip(self.base, shares, strict=False)) for shares in result.importances)
        return [np.array([shares.get(name, 0.0) for name in columns]) for shares in by_name]
