"""Which generators run, and in which round of `auto`'s search."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.generators.arithmetic import PairGenerator
from featsift.generators.categories import (
    CountGenerator,
    CrossGenerator,
    GroupStatisticGenerator,
    TargetMeanGenerator,
)
from featsift.generators.formulas import FormulaGenerator
from featsift.generators.nested import NestedGenerator
from featsift.generators.protocol import Generator
from featsift.generators.times import CalendarGenerator, SpanGenerator
from featsift.settings.flow import OPERATORS
from featsift.settings.generation import GENERATORS


@dataclass(frozen=True)
class Rounds:
    """Each round's features must add to those of the rounds before."""

    direct: tuple[Generator, ...] = ()  # few candidates that learn nothing: a model tries them all
    target_free: tuple[Generator, ...] = ()  # those and counts: they can make a column relevant
    encodings: tuple[Generator, ...] = ()  # of one category, for which they may stand in
    categories: tuple[Generator, ...] = ()  # many that learn from levels, screened on all rows
    nested: tuple[Generator, ...] = ()  # they screen themselves
    pairs: tuple[Generator, ...] = ()  # very many, screened on a sample


def make_rounds(
    generate: Sequence[str] | None, operators: str, means: TargetMeanGenerator
) -> Rounds:
    if generate is None:
        generate = GENERATORS if operators else ()
    wanted = set(generate) - (set() if operators else {"pairs"})

    def pick(**generators: Generator) -> tuple[Generator, ...]:
        return tuple(generator for name, generator in generators.items() if name in wanted)

    encodings = pick(counts=CountGenerator(), target_means=means)
    others = pick(group_statistics=GroupStatisticGenerator(), crosses=CrossGenerator(means))
    direct = (FormulaGenerator(), *pick(calendar=CalendarGenerator(), spans=SpanGenerator()))
    return Rounds(
        direct=direct,
        target_free=(*direct, *pick(counts=CountGenerator())),
        encodings=encodings,
        categories=(*encodings, *others),
        nested=pick(nested=NestedGenerator(operators or OPERATORS)),
        pairs=pick(pairs=PairGenerator(operators)),
    )
