"""What is saved about a column of the fitted rows. docs/selection-format.md is the contract."""

import hashlib
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from featsift.drift.bloom import BloomFilter

Share = Annotated[float, Field(ge=0, le=1)]


def digest_level(level: str) -> str:
    """What is saved in place of a level that may identify a person. It must never change."""
    return hashlib.sha256(level.encode()).hexdigest()[-8:]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)


class Numbers(_Part):
    """A distribution function, known at a few cuts that lie between the values."""

    cuts: list[float] = Field(min_length=1)
    below: list[Share]  # for each cut, the share of the values under it
    median: float
    log_size: float  # the mean of log |x|, zeros left out
    log_spread: float = Field(ge=0)  # and its standard deviation

    @model_validator(mode="after")
    def _has_a_share_for_each_cut(self) -> Self:
        if len(self.cuts) != len(self.below):
            raise ValueError("needs one share for each cut")
        return self


class Levels(_Part):
    """The commonest levels by name or by digest, and the others in summary."""

    shares: dict[str, Share]
    digests: dict[str, Share] | None = None  # in place of `shares`, by `digest_level`
    count: int = Field(ge=1)
    largest_other: Share  # the share of the commonest level that `shares` leaves out
    others: str | None = None  # a Bloom filter of those levels
    unseen: Share  # the share of new values that is expected to have an unseen level
    unseen_rows: float = Field(gt=0)  # that estimate is as precise as a share of so many rows

    @model_validator(mode="after")
    def _has_a_readable_filter(self) -> Self:
        if self.others is not None:
            BloomFilter.decode(self.others)
        return self


class Times(_Part):
    """A column that moves on: the bounds of what is plausible, and its times of day."""

    earliest: float
    latest: float | None = None
    hours: Numbers | None = None
    zone: str | None = None


class Words(_Part):
    """The share of the texts that are shorter than each length, and then that with each term."""

    lengths: list[int] = Field(min_length=1)
    terms: list[str]
    shares: list[Share]

    @model_validator(mode="after")
    def _has_every_share(self) -> Self:
        if len(self.shares) != len(self.lengths) + len(self.terms):
            raise ValueError("needs one share for each length and each term")
        return self


class Grouping(_Part):
    """How much the rows of a group repeat each other."""

    correlation: Share  # the intraclass correlation
    size: float = Field(ge=1)  # the size of the average row's group


class Profile(_Part):
    """At most one of `numbers`, `levels` and `times` is set. All describe the present values."""

    rows: float = Field(gt=0)  # the effective sample size
    missing: Share
    grouping: Grouping | None = None
    numbers: Numbers | None = None
    levels: Levels | None = None
    times: Times | None = None
    words: Words | None = None  # for a text that is read, beside its levels if it is a category
