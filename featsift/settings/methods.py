"""The settings of the single methods."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field, field_validator

from featsift.settings.registry import DEFAULT_VOTERS, RANKERS, VOTERS, is_among, method_hint

if TYPE_CHECKING:
    Ranker = str
else:  # Pydantic and the command line read the choices from the type
    Ranker = Literal[RANKERS]


class MethodSettings(BaseModel):
    method: str | None = Field(
        None,
        description="Select with this one method, such as the lasso, in place of the preset. "
        "In `staged`, the last step.",
    )
    standardize: bool = Field(
        True, description="Scale columns to unit variance for the linear methods and PCA."
    )
    lasso_alpha: float | None = Field(
        None, gt=0, description="The lasso's penalty; else cross-validation decides."
    )
    ridge_alpha: float | None = Field(
        None, gt=0, description="Ridge's penalty; else cross-validation decides."
    )
    variance_threshold: float | None = Field(
        None,
        ge=0,
        description="The variance filter drops columns at or below this, in their own units; "
        "else those with one value in over 99% of rows.",
    )
    univariate_test: Literal["f", "mutual_information", "chi_squared", "pearson", "spearman"] = (
        Field("f", description="The statistic of `univariate_scores`.")
    )
    false_discovery_rate: float = Field(
        0.05,
        gt=0,
        le=1,
        description="The false discovery rate of `discoveries` and `univariate_scores`.",
    )
    shuffle_threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="`permutation_importance` shuffles as one the columns that correlate above it.",
    )
    permutation_splits: int = Field(
        10,
        ge=2,
        description="Random 70/30 splits that `permutation_importance` averages over, "
        "unless `cv` is set.",
    )
    max_false_positives: float = Field(
        1.0, gt=0, description="The bound on the expected false positives of `stability_scores`."
    )
    stability_method: Ranker | None = Field(
        None, description="The ranking that `stability_scores` repeats; else the lasso's path."
    )
    random_scaling: bool = Field(
        False, description="Halve a random half of the columns in each of stability's lasso fits."
    )
    consensus_methods: tuple[str, ...] = Field(
        DEFAULT_VOTERS, description="The methods that `consensus_ranking` averages."
    )
    component_count: int | None = Field(
        None,
        ge=1,
        description="Maximum PCA or LDA components; else PCA takes 95% of the variance, up to 20.",
    )
    basis: Literal["polynomial", "spline"] = Field(
        "polynomial", description="The terms of `expanded_features`."
    )
    degree: int = Field(3, ge=1, le=5, description="The degree of those terms.")
    univariate_count: int | None = Field(
        None,
        ge=0,
        description="Columns that pass the univariate step of `staged`; 0 skips the step. "
        "Else half the number of rows, from 10 to 200.",
    )
    reduction: Literal["pca", "lda", "none"] = Field(
        "pca", description="How `staged` narrows a table that is still too wide."
    )
    reduce_above: int = Field(
        200, ge=0, description="The number of columns above which `staged` narrows it."
    )

    @field_validator("method")
    @classmethod
    def _not_itself(cls, value: str | None) -> str | None:
        if value in ("selection", "tuned_model", "evaluation", "report"):
            raise ValueError("name a ranking or a set, such as 'lasso_coefficients'")
        return value or None

    @field_validator("stability_method", mode="wrap")
    @classmethod
    def _ranker(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        return value if isinstance(value, str) and is_among(value, RANKERS) else validate(value)

    @field_validator("consensus_methods", mode="before")
    @classmethod
    def _voters(cls, value: Any) -> Any:
        one = isinstance(value, str) or not isinstance(value, Iterable)
        names = tuple(dict.fromkeys(map(str, [value] if one else value)))
        if not names:
            raise ValueError("name at least one method")
        for name in names:
            if not is_among(name, VOTERS):
                hint = method_hint(name, VOTERS).removesuffix(".")
                raise ValueError(f"{name!r} is not a method that can take part.{hint}")
        return names
