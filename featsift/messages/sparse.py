"""What the screen of a large sparse matrix did."""

from dataclasses import dataclass

from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.messages.text import counted


@dataclass(frozen=True)
class ScreenedOut(Reason):
    code = "screened_out"
    non_zero: int
    tested: int

    def __str__(self) -> str:
        return (
            f"non-zero in {counted(self.non_zero, 'row')}, and not significantly related to the "
            f"target after correcting for {counted(self.tested, 'test')}"
        )


@dataclass(frozen=True)
class CrowdedOut(Reason):
    code = "crowded_out"
    room: int

    def __str__(self) -> str:
        return (
            "related to the target, but screening a sparse matrix of this size passes only "
            f"{counted(self.room, 'column')}, and others ranked higher"
        )


@dataclass(frozen=True)
class SparseScreen(Caution):
    code = "sparse_screen"
    tested: int
    passed: int
    untested: int
    crowded_out: int

    def __str__(self) -> str:
        text = (
            f"The sparse matrix is too large to make dense, so it was screened: {self.passed:,} of "
            f"{counted(self.tested, 'column')} passed a test against the target, and "
            f"{self.untested:,} went on without one. A column that matters only together with "
            "another can be missed; name it in keep."
        )
        if self.crowded_out:
            text += f" There was no room for {self.crowded_out:,} more that passed the test."
        return text
