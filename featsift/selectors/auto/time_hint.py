"""Whether the `time` column, which is no input by default, would make good features."""

from collections.abc import Sequence
from dataclasses import replace

from featsift.features.feature import inputs_of
from featsift.generators.rounds import Rounds
from featsift.generators.times import PARTS
from featsift.messages.generation import TimeFeaturesWouldHelp
from featsift.model_selection.evaluator import Evaluator
from featsift.selectors.auto.generation import Search
from featsift.settings.auto import AutoConfig


def check_time_features(
    evaluator: Evaluator, base: Sequence[str], rounds: Rounds, config: AutoConfig
) -> TimeFeaturesWouldHelp | None:
    """The warning, if features of that column clearly add to those of the other columns."""
    data = evaluator.data
    if data.hidden_time is None or data.time is None or data.hidden_time[0].type not in PARTS:
        return None
    column, codes = data.hidden_time
    search = Search(
        replace(evaluator, data=data.with_columns([column], codes[data.time])), base, None, config
    )
    search.add_direct(rounds.direct)
    without = search.trial
    search.base.append(column.name)
    search.add_direct(rounds.direct)
    new = search.trial.subsets[-1][len(without.subsets[-1]) :]
    if column.name not in inputs_of(new) or search.trial.measure_net_gain(without, config.z) <= 0:
        return None
    gain = 1 - (search.trial.result.losses.sum() / without.result.losses.sum()) ** 0.5
    names = [each.name for each in new if column.name in each.inputs]
    return TimeFeaturesWouldHelp(column.name, names, gain)
