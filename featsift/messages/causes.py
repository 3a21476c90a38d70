"""Each code of a dropped feature in a few words, for where the evidence has no room or is gone."""

from collections.abc import Mapping, Sequence

from featsift.messages.text import joined, quoted

_LIMITS = ("max_features", "max_inputs", "max_cost")

# Each reads after any count, and as a reason by itself.
_PHRASES = {
    "excluded": "named in exclude",
    "groups": "used as groups",
    "entity": "used as entity",
    "time": "used as time",
    "weights": "used as weights",
    "event": "used as event",
    "unusable_type": "of an unusable type",
    "constant": "constant",
    "near_constant": "nearly constant",
    "free_text": "with free text or identifiers",
    "target_copy": "identical to the target",
    "duplicate": "identical to another column",
    "screened_out": "not significant in screening",
    "crowded_out": "outranked in screening",
    "low_rank": "ranked too low",
    "no_signal": "no better than a constant prediction",
    "unused": "not picked by the method",
    "unscored": "not scored",
    "irrelevant": "no better than shuffled copies",
    "undecided": "not clearly better than shuffled copies",
    "combined": "replaced by components",
    "not_a_number": "not numeric",
    "adds_nothing": "with no significant gain in screening",
    "pairs_lost": "with no clear gain on held-out rows",
    "overfits": "causing overfitting",
    "correlated": "correlated with another feature",
    "clustered": "clustered with another feature",
    "eliminated": "eliminated for adding too little",
    "cost": "not worth the cost",
    "previous": "no better than the previous selection",
    "signal_gone": "no longer related to the target",
    "replaced": "displaced from the previous selection",
    "unavailable": "no longer available",
    "redundant": "adding too little to the kept features",
    "noise": "with no clear effect",
    "not_held_out": "of no help on held-out rows",
    "not_significant": "not significant",
    "family": "too similar to others to test separately",
    "determined": "determined by other columns",
    "override": "left out of an override",
}
_WITH_PARTNERS = {
    "duplicate": "identical to {partners}",
    "correlated": "correlated with {partners}",
    "clustered": "clustered with {partners}",
    **dict.fromkeys(("adds_nothing", "pairs_lost"), "made from {partners}, {phrase}"),
    **dict.fromkeys(("eliminated", "low_rank"), "{phrase}, and similar to {partners}"),
}


def describe_code(code: str) -> str:
    """A code of a later release, or of the user's own node, is quoted."""
    return _PHRASES.get(code, f"marked {code!r}")


def describe_limits(settings: Mapping[str, object]) -> str | None:
    """The cause behind the code `limit`, if the settings have any limit."""
    values = {name: settings.get(name) for name in _LIMITS}
    given = [
        f"{name}={value:g}" for name, value in values.items() if isinstance(value, int | float)
    ]
    return f"to meet {joined(given, 'or')}" if given else None


def name_partners(code: str, partners: Sequence[str]) -> str:
    """A code in words, with the features that the verdict rests on."""
    phrase = describe_code(code)
    if not partners:
        return phrase
    template = _WITH_PARTNERS.get(code, "{phrase}, with {partners} as its alternative")
    return template.format(phrase=phrase, partners=quoted(partners))
