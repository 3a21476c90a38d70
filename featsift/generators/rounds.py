"""Which generators run, and in which round of `auto`'s search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from featsift.generators.arithmetic import PairGenerator
from featsift.generators.categories import (
    CountGenerator,
    CrossGenerator,
    GroupStatisticGenerator,
    TargetMeanGenerator,
)
from featsift.generators.formulas import FormulaGenerator
from featsift.generators.nested import NestedGenerator
from featsift.generators.protocol import Generator, Restricted
from featsift.generators.tables import TableGenerator
from featsift.generators.text import TextGenerator
from featsift.generators.times import CalendarGenerator, SpanGenerator
from featsift.models.additive.model import AdditiveModel
from featsift.settings.flow import OPERATORS
from featsift.settings.generation import choose_generators


@dataclass(frozen=True)
class Rounds:
    """Each round's features must add to those of the rounds before."""

    direct: tuple[Generator, ...] = ()  # few candidates: a model tries them all
    probes: tuple[Generator, ...] = ()  # those, counts and tables: they can make a column relevant
    encodings: tuple[Generator, ...] = ()  # of one category, for which they may stand in
    categories: tuple[Generator, ...] = ()  # many that learn from levels, screened on all rows
    nested: tuple[Generator, ...] = ()  # they screen themselves
    pairs: tuple[Generator, ...] = ()  # very many, screened on a sample
    tables: tuple[TableGenerator, ...] = ()  # for an additive model; they screen themselves
    hidden: frozenset[str] = frozenset()  # the columns that no feature is made of


def make_rounds(
    generate: Sequence[str] | None,
    operators: str,
    means: TargetMeanGenerator,
    additive: AdditiveModel | None = None,
) -> Rounds:
    """With an `additive` model, `crosses` gives tables too."""
    wanted = choose_generators(generate, operators)
    text = TextGenerator(means.cross_fit, means.seed, means.gap)
    hidden = additive.constrained if additive else frozenset()
    if additive:  # a category's own shape says as much as its target mean, unless cross-fitted
        means = replace(means, is_enabled=means.cross_fit)

    def pick(**generators: Generator) -> tuple[Generator, ...]:
        picked = (generator for name, generator in generators.items() if name in wanted)
        return tuple(Restricted(each, hidden) if hidden else each for each in picked)

    encodings = pick(counts=CountGenerator(), target_means=means)
    others = pick(group_statistics=GroupStatisticGenerator(), crosses=CrossGenerator(means))
    calendar = pick(calendar=CalendarGenerator())
    direct = (FormulaGenerator(), *calendar, *pick(spans=SpanGenerator(), text=text))
    tables = (TableGenerator(additive, calendar),) if additive and "crosses" in wanted else ()
    return Rounds(
        direct=direct,
        probes=(*direct, *pick(counts=CountGenerator()), *tables),
        encodings=encodings,
        categories=(*encodings, *others),
        nested=pick(nested=NestedGenerator(operators or OPERATORS)),
        pairs=pick(pairs=PairGenerator(operators)),
        tables=tables,
        hidden=hidden,
    )
