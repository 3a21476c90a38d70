"""New columns from the filtered set: components and curved terms."""

import polars as pl

from featsift.data import result_frames
from featsift.data.computing import compute_features
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.features.feature import from_frame
from featsift.generators import basis_expansion, decomposition
from featsift.schemas import Definitions, Features


@artifact("filter", internal=True)
def filtered_data(checked_data: CheckedData, variance_filtered_set: pl.DataFrame) -> CheckedData:
    """The values of the columns that the variance filter kept."""
    return result_frames.surviving(checked_data, variance_filtered_set)


@artifact("components", Definitions, internal=True)
def pca_definitions(
    filtered_data: CheckedData,
    component_count: int | None,
    standardize: bool,
    max_inputs: int | None,
) -> pl.DataFrame:
    """How each principal component is computed."""
    return decomposition.pca(filtered_data, component_count, standardize, max_inputs)


@artifact("components", Features)
def pca_components(filtered_data: CheckedData, pca_definitions: pl.DataFrame) -> pl.DataFrame:
    """The directions in which the columns vary most."""
    return compute_features(filtered_data, from_frame(pca_definitions))


@artifact("components", Definitions, internal=True)
def lda_definitions(
    filtered_data: CheckedData, component_count: int | None, max_inputs: int | None
) -> pl.DataFrame:
    """How each linear discriminant is computed."""
    return decomposition.lda(filtered_data, component_count, max_inputs)


@artifact("components", Features)
def lda_components(filtered_data: CheckedData, lda_definitions: pl.DataFrame) -> pl.DataFrame:
    """The directions that best separate the classes."""
    return compute_features(filtered_data, from_frame(lda_definitions))


@artifact("components", Definitions, internal=True)
def expanded_definitions(filtered_data: CheckedData, basis: str, degree: int) -> pl.DataFrame:
    """How each curved term is computed."""
    return basis_expansion.definitions(filtered_data, basis, degree)


@artifact("components", Features)
def expanded_features(
    filtered_data: CheckedData, expanded_definitions: pl.DataFrame
) -> pl.DataFrame:
    """Powers or splines of each column."""
    return filtered_data.compute(from_frame(expanded_definitions))
