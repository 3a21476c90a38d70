"""The summary of the input."""

from featsift.data.dataset import CheckedData
from featsift.data.summary import InputSummary
from featsift.dataflows.artifact import artifact


@artifact("input")
def input_summary(checked_data: CheckedData) -> InputSummary:
    """The table's size and types, the columns that were set aside, and how it was read."""
    return checked_data.summary
