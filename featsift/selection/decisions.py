"""A selection's decisions as data, and the step from there to the rows that are shown and saved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from featsift.features.feature import Feature, from_record
from featsift.messages import causes
from featsift.messages.outcomes import Explanation, SimilarTo
from featsift.messages.verdict import Verdict
from featsift.selection.outcomes import ONLY_AN_INPUT, Outcomes

# By feature, what its stage said, and any similarity, where the shown reason has more than that.
Evidence = dict[str, dict[str, Any]]


class Neighbour(NamedTuple):
    """The feature or input that a dropped column is most like."""

    name: str
    similarity: float


@dataclass(frozen=True)
class Decisions:
    """What the stages found. It says nothing of outcomes, which depend on the chosen features."""

    verdicts: Mapping[str, Verdict]  # the final one on each column and candidate
    neighbours: Mapping[str, Neighbour] = field(default_factory=dict)

    def show(
        self, chosen: Sequence[Feature], candidates: Iterable[Feature]
    ) -> tuple[list[Verdict], Evidence]:
        """The rows of `Selection.decisions`, the chosen first, and the evidence behind them."""
        outcomes = Outcomes(self.verdicts, chosen, candidates)
        rows: list[Verdict] = []
        evidence: Evidence = {}
        for name in dict.fromkeys([*(each.name for each in chosen), *self.verdicts]):
            verdict, neighbour = self.verdicts[name], self.neighbours.get(name)
            if neighbour or outcomes.involves_others(name):
                evidence[name] = {"reason": str(verdict.reason)}
                verdict = verdict._replace(reason=str(self._explain(name, outcomes)))
            if neighbour:
                evidence[name]["similarity"] = neighbour.similarity
                verdict = verdict._replace(related=neighbour.name)
            rows.append(verdict.in_words())
        return rows, evidence

    def _explain(self, name: str, outcomes: Outcomes) -> Explanation:
        verdict, users = self.verdicts[name], outcomes.get_users(name)
        if users and verdict.code in ONLY_AN_INPUT:
            return Explanation(None, users)
        similar = None
        if neighbour := self.neighbours.get(name):
            similar = SimilarTo(neighbour.name, neighbour.similarity, outcomes.find(neighbour.name))
        return Explanation(verdict.reason, users, outcomes.follow_partners(name), similar)

    @classmethod
    def from_document(cls, saved: Mapping[str, Any]) -> Self:
        """The decisions that a selection's rows were made from."""
        verdicts = {
            row["feature"]: Verdict._make(row[key] for key in Verdict._fields)
            for row in saved["decisions"]
        }
        if saved.get("evidence") is None:
            return cls(_restate_from_codes(verdicts, saved))
        neighbours = {}
        for name, found in saved["evidence"].items():
            verdict = verdicts[name]._replace(reason=found["reason"])
            if (similarity := found.get("similarity")) is not None:
                neighbours[name] = Neighbour(str(verdict.related), similarity)
                verdict = verdict._replace(related=None)
            verdicts[name] = verdict
        return cls(verdicts, neighbours)


def _restate_from_codes(
    verdicts: Mapping[str, Verdict], saved: Mapping[str, Any]
) -> dict[str, Verdict]:
    """In a file without evidence, a reason that tells of outcomes holds only at the saved size."""
    chosen, candidates = (map(from_record, saved[key]) for key in ("features", "candidates"))
    outcomes = Outcomes(verdicts, chosen, candidates)
    return {
        name: verdict._replace(
            reason=causes.name_partners(verdict.code, outcomes.list_partners(name))
        )
        if outcomes.involves_others(name)
        else verdict
        for name, verdict in verdicts.items()
    }
