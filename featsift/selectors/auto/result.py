"""What the stages of the core flow decided, ready to become a `Selection`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, from_frame
from featsift.messages.cautions import Caution
from featsift.messages.verdict import Verdict
from featsift.models.additive.model import AdditiveModel
from featsift.selection import Selection
from featsift.selectors import conclusion
from featsift.selectors.auto import additive, shapes
from featsift.selectors.base_features import Account
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings


@dataclass(frozen=True)
class SearchResult:
    account: Account
    defined: Sequence[Feature]  # every candidate that is not a column
    stages: Sequence[Sequence[Verdict]]
    last: pl.DataFrame  # the deciding stage's verdicts
    warnings: Sequence[Caution] = ()
    keep: frozenset[str] | None = None  # the features that are forced, if not the data's

    @classmethod
    def of(
        cls,
        account: Account,
        defined: Sequence[Feature],
        results: Sequence[pl.DataFrame],
        warnings: Sequence[Caution] = (),
    ) -> Self:
        """`results` has the Verdicts of each stage after the base features."""
        *earlier, last = results
        stages = [list(account.verdicts.values()), *map(result_frames.verdicts_in, earlier)]
        return cls(account, defined, stages, last, warnings)

    def with_shapes(
        self, fitted: pl.DataFrame, data: CheckedData, model: AdditiveModel, limits: Limits
    ) -> Self:
        """With one more stage. No column is then a feature, so `keep` passes to its shape."""
        *stages, support = (
            list(shapes.restate(verdicts, data, model, self.account.noise))
            for verdicts in (*self.stages, result_frames.verdicts_in(self.last))
        )
        features = from_frame(fitted)
        last = shapes.decide(fitted, features, support, self.defined, data, limits)
        additive.require_directions(features, model)
        # Given shapes may be of generated features that this search did not make.
        sources = [each for each in map(shapes.find_source, features) if each.kind != "column"]
        defined = {each.name: each for each in (*sources, *self.defined, *features)}
        return replace(
            self,
            defined=list(defined.values()),
            stages=[*stages, support],
            last=last,
            warnings=[*self.warnings, *shapes.list_warnings(data)],
            keep=frozenset(last.filter(code="keep")["feature"]),
        )

    def conclude(
        self,
        data: CheckedData,
        warnings: Sequence[str],
        settings: Settings,
        workers: Workers,
        tracer: Tracer | None,
    ) -> Selection:
        if self.keep is not None:
            data = replace(data, keep=self.keep, kept_formulas=frozenset())
        # Without base features, a formula may still find a signal that no test of the columns did.
        # And free text has none unless a feature of it was kept.
        base = {each.feature for each in self.stages[0] if each.kept}
        has_signal = self.account.has_signal
        if base <= data.free_text:
            has_signal = "selected" in self.last["code"] or (has_signal and not base)
        return conclusion.conclude(
            data,
            self.defined,
            self.stages,
            self.last,
            [*warnings, *self.warnings],
            settings,
            workers,
            has_signal,
            tracer=tracer,
            ranked=list(self.account.verdicts),
            associated=self.account.associated,
        )
