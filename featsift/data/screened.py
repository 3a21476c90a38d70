"""What cannot be done with columns that a screen has picked on the same rows."""

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError

_SCREENED = "a sparse matrix this large is first screened against the target"


def require_unscreened(data: CheckedData, method: str) -> None:
    """For a method whose error rate holds only for columns that were fixed in advance."""
    if data.is_screened:
        raise FeatsiftError(
            f"{method} cannot keep its error rate here, since {_SCREENED}. Select on half of the "
            f"rows and run {method} on those columns of the other half, or pass the matrix's "
            "toarray() if that fits in memory."
        )


def require_unseen_rows(data: CheckedData) -> None:
    """For a score on held-out rows, which the screen has seen."""
    if data.is_screened:
        raise FeatsiftError(
            f"no row can be held out here, since {_SCREENED} on all of them. Put a FeatureSifter "
            "in a Pipeline and use cross_val_score, which screens again in every fold."
        )
