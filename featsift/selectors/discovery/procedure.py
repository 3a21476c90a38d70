"""From the data to a q-value for each column and for each family."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.messages.reasons import Duplicate
from featsift.selectors.discovery import conditional, families, stepwise
from featsift.selectors.discovery.conditional import Finding
from featsift.selectors.discovery.regression import Design, Regression
from featsift.selectors.discovery.response import list_responses
from featsift.settings.discovery import DiscoveryConfig
from featsift.stats.association import adjusted


class Family(NamedTuple):
    members: list[int]  # the first is the one that the target's regression took first
    q_value: float


@dataclass(frozen=True)
class Results:
    """A finding and a q-value for each column, and the families of those not discovered alone."""

    findings: list[Finding]
    q_values: np.ndarray
    is_discovered: np.ndarray
    families: list[Family]
    was_cut_short: bool


class _Shared(NamedTuple):
    """What every test needs."""

    data: CheckedData
    model: Regression
    level: float
    seed: int
    deadline: Deadline


def fit_target(data: CheckedData, config: DiscoveryConfig) -> Regression:
    """The target's regression on all the columns, on the scale on which it explains the most."""
    design = Design.of(data, config)
    starts = [Regression.start(design, response) for response in list_responses(data, config)]
    models = [stepwise.grow(start, partners="any") for start in starts]
    unexplained = [
        np.mean(model.variances / np.where(start.variances > 0, start.variances, np.inf))
        for start, model in zip(starts, models, strict=True)
    ]
    return models[int(np.argmin(unexplained))]


def discover(
    data: CheckedData, model: Regression, rate: float, seed: int, workers: Workers
) -> Results:
    """Benjamini–Hochberg over the columns, then over the families of what that leaves open."""
    shared = _Shared(data, model, max(model.config.screen_rate, rate), seed, workers.deadline)
    scanned = _scan(model)
    findings = [Finding(p_value) for p_value in scanned]
    candidates = np.flatnonzero(adjusted(scanned) <= shared.level)
    likeliest = candidates[best_first(-scanned[candidates])].tolist()
    ordered = list(dict.fromkeys([*model.columns, *likeliest]))
    for column, finding in zip(ordered, workers.map(_examine_column, ordered, shared), strict=True):
        findings[column] = finding
    p_values = np.array([finding.p_value for finding in findings])
    q_values = adjusted(p_values, int(np.isnan(p_values).sum()))
    is_discovered = (q_values <= rate) & (p_values < 1)  # at a rate of 1, not what is untestable
    discovered = set(np.flatnonzero(is_discovered).tolist())
    groups = _group(shared, discovered)
    tested = _examine_families(groups, shared, workers)
    return Results(findings, q_values, is_discovered, tested, workers.deadline.passed)


def find_copies(data: CheckedData) -> dict[str, str]:
    """Each column that was set aside as identical to another, with that other."""
    return {v.feature: str(v.related) for v in data.summary.set_aside if v.code == Duplicate.code}


def _scan(model: Regression) -> np.ndarray:
    """An approximate p-value of each column given the model's, and 0 for the model's own."""
    bases, config, scan = model.design.bases, model.config, stepwise.scan_columns(model)
    p_values = np.minimum(
        np.exp(-scan.trend) / config.trend_share, np.exp(-scan.curve) / config.curve_share
    )
    for left, right in stepwise.list_interactions(model, range(bases.width), "any"):
        products = stepwise.scan_products(model, left, right)
        looks = len(right) * config.number_contrasts / config.product_share
        np.minimum.at(p_values, bases.owners[left], np.exp(-products.significance) * looks)
    p_values = np.minimum(1, p_values * model.residuals.shape[1])
    p_values[model.columns] = 0
    return p_values


def _examine_column(column: int, shared: _Shared) -> Finding:
    """The model's first column is tested even when the time is up."""
    if shared.data.names[column] in find_copies(shared.data).values():
        return Finding(1.0)
    if shared.deadline.passed and column not in shared.model.columns[:1]:
        return Finding(np.nan)
    if others := families.find_determining(column, shared.model.design):
        return Finding(1.0, determined_by=others[0])
    return _examine([column], shared)


def _examine(members: Sequence[int], shared: _Shared) -> Finding:
    return conditional.examine(members, shared.data, shared.model, shared.level, shared.seed)


def _group(shared: _Shared, discovered: set[int]) -> list[list[int]]:
    """The families of the model's columns that were not discovered alone. None overlap."""
    data, sets = shared.data, scipy.cluster.hierarchy.DisjointSet(range(shared.data.width))
    leads = [column for column in shared.model.columns if column not in discovered]
    for lead in leads:
        if not shared.deadline.passed:
            for member in families.find_family(lead, shared.model, discovered):
                sets.merge(lead, member)
    copied = set(find_copies(data).values())
    first_leads = {sets[lead]: lead for lead in reversed(leads)}.values()
    groups = [[lead, *sorted(sets.subset(lead) - {lead})] for lead in first_leads]
    return [group for group in groups if len(group) > 1 or data.names[group[0]] in copied]


def _examine_families(groups: list[list[int]], shared: _Shared, workers: Workers) -> list[Family]:
    """Each column outside a family counts as one more hypothesis, since it could have led one."""
    p_values = np.array(workers.map(_examine_family, groups, shared))
    groups, p_values = list(compress(groups, ~np.isnan(p_values))), p_values[~np.isnan(p_values)]
    q_values = adjusted(p_values, shared.data.width - sum(map(len, groups)))
    return [Family(*each) for each in zip(groups, q_values, strict=True)]


def _examine_family(members: Sequence[int], shared: _Shared) -> float:
    return np.nan if shared.deadline.passed else _examine(members, shared).p_value
