"""From the ranking to the base features."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.model_selection.evaluator import Evaluator
from featsift.model_selection.signal import has_signal
from featsift.selectors.auto.path import choose_given_size
from featsift.selectors.auto.ranking import Evidence
from featsift.selectors.base_features import Account, BaseFeatures, explain_cut, get_account
from featsift.settings.auto import AutoConfig
from featsift.stats.dependence import measure_dependence


def count_top(
    data: CheckedData, ranking: pl.DataFrame, curve: pl.DataFrame, evidence: Evidence
) -> int:
    """How many columns the size rule or the user's own curve takes, with those named in `keep`."""
    size = choose_given_size(curve, evidence.curve, data.width)
    top = data.usable(ranking["feature"])[: evidence.size if size is None else size]
    return len({*top, *data.keep})


def choose(
    data: CheckedData,
    top: Sequence[str],
    changes: pl.DataFrame,
    ranking: pl.DataFrame,
    evidence: Evidence,
    config: AutoConfig,
) -> BaseFeatures:
    """The top columns, after the `changes` that their costs call for."""
    relevance = evidence.relevance
    noise = frozenset(data.names) - relevance.columns
    verdicts = explain_cut(data, top, ranking, relevance.has_signal, noise)
    verdicts |= {each.feature: each for each in result_frames.verdicts_in(changes)}
    names = [name for name in data.usable([*top, *changes["feature"]]) if verdicts[name].kept]
    p_values = zip(data.names, relevance.p_values, strict=True)
    associated = frozenset(name for name, p in p_values if p * data.width < config.level)
    return BaseFeatures(names, Account(verdicts, relevance.has_signal, associated, noise))


def find_account(evaluator: Evaluator, base: Sequence[str], config: AutoConfig) -> Account:
    """Of base features that the user gave, it is only tested whether they say anything."""
    if account := get_account(evaluator.data, base):
        return account
    verdicts = explain_cut(evaluator.data, base)
    if not (part := evaluator.data.only(base)).width:
        return Account(verdicts)
    p_values = measure_dependence(part, part.outcomes(), evaluator.learner.seed).p_values
    on_base = replace(evaluator, data=part, given_splits=evaluator.splits)
    return Account(verdicts, has_signal(on_base, p_values, config.level, config.z))
