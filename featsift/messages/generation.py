"""Warnings about generated features."""

from collections.abc import Sequence
from dataclasses import dataclass

from featsift.errors import listed
from featsift.messages.cautions import Caution


@dataclass(frozen=True)
class FittedRows(Caution):
    code = "fitted_rows"
    features: Sequence[str]

    def __str__(self) -> str:
        return (
            "These look like the rows that the selection was fitted on with cross_fit, so each "
            f"row's own target leaks into {listed(self.features)}. Train on out-of-fold values "
            "instead: the artifact training_features, FeatureSifter.fit_transform or "
            "features.parquet."
        )


@dataclass(frozen=True)
class SettingsNotUsed(Caution):
    code = "settings_not_used"
    names: Sequence[str]
    flow: str

    def __str__(self) -> str:
        return (
            f"{self.flow} makes no use of {' or '.join(self.names)}. "
            "For those features, use the preset auto without a method."
        )
