"""Whether the `time` column, which is no input by default, would give a linear model much."""

from dataclasses import replace

from featsift.data.limits import Limits
from featsift.features.feature import inputs_of
from featsift.generators.rounds import Rounds
from featsift.generators.times import PARTS
from featsift.messages.generation import TimeFeaturesWouldHelp
from featsift.model_selection.evaluator import Evaluator
from featsift.models.additive.fitting import AdditiveFit
from featsift.selectors.linear.path import Step
from featsift.selectors.linear.prices import Prices
from featsift.selectors.linear.search import Search, State
from featsift.selectors.linear.sources import list_direct
from featsift.selectors.linear.validation import Validator
from featsift.settings.linear import LinearConfig

MAX_ADDED = 3
CLEAR_Z = 2.5


def check_time_features(
    evaluator: Evaluator, chosen: Step, rounds: Rounds, config: LinearConfig
) -> TimeFeaturesWouldHelp | None:
    """The warning, if shapes of that column clearly add to the chosen features."""
    data = evaluator.data
    if data.hidden_time is None or data.time is None or data.hidden_time[0].type not in PARTS:
        return None
    if evaluator.deadline.passed:
        return None
    column, codes = data.hidden_time
    terms = [each.term for each in chosen.outputs]
    data = replace(data.only(inputs_of(terms)), formulas=())
    wider = replace(evaluator, data=data.with_columns([column], codes[evaluator.data.time]))
    validator = Validator(wider, config, {})
    pool = list_direct(validator.sample, rounds).filter(lambda each: column.name in each.inputs)
    pool = pool.adding_plain([source for term in terms for source in term.sources])
    search = Search(Prices(validator.sample, pool), validator, Limits(), terms, tables=False)
    start = State(AdditiveFit.start(validator.sample).move_to(terms), chosen.outputs)
    *_, last = search.run(start, start.size + MAX_ADDED)
    names = [each.name for each in last.outputs if column.name in each.term.inputs]
    change = wider.compare(*(validator.cross_validate(each.outputs) for each in (last, start)))
    if not names or change.upper(CLEAR_Z) >= 0:
        return None
    after, before = (validator.cross_validate(each.outputs).losses.sum() for each in (last, start))
    return TimeFeaturesWouldHelp(column.name, names, 1 - (after / before) ** 0.5)
