"""`featsift run --tune`: what is said about the tuned model."""

from typing import Any

from featsift.messages.text import counted
from featsift.tuning.model import TunedModel

OUTPUT = "tuning.json"


def summed_up(model: TunedModel) -> tuple[list[str], dict[str, Any]]:
    """The lines of the summary, and the value for `--json` and for `OUTPUT`."""
    value = {
        "model": "lightgbm" if model.parameters else "constant",
        "features": model.selection.features,
        "metric": model.metric,
        "trials": model.trials,
        "parameters": model.parameters,
        "warnings": model.warnings,
    }
    if not model.parameters:
        return ["Nothing was tuned, as no feature was kept."], value
    count = len(model.parameters)
    best = ", ".join(
        f"{name}={each:.3g}" if isinstance(each, float) else f"{name}={each}"
        for name, each in model.parameters[0].items()
    )
    mean = f"; the model averages the best {count}" if count > 1 else ""
    return [
        f"Tuned LightGBM for {model.metric} in {counted(model.trials, 'trial')}{mean}.",
        f"Parameters{' of the best' * (count > 1)}: {best}.",
        "The tuned model has seen every row, so only new rows can measure its error.",
    ], value
