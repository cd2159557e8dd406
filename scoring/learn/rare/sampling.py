"""The paper's eight samplers, on a matrix that may have missing values."""

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import ClusterCentroids, NearMiss, RandomUnderSampler, TomekLinks
from sklearn.cluster import MiniBatchKMeans
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from scoring.errors import ScoringError
from scoring.inference.arrays import Floats, Mask

# Cheapest first: a tie on the validation rows goes to the earlier one.
SAMPLERS = (
    "random_under",
    "near_miss",
    "cluster_centroids",
    "none",
    "tomek_links",
    "random_over",
    "smote",
    "borderline_smote",
    "adasyn",
)
# These aim at no ratio.
WITHOUT_RATIO = ("none", "tomek_links")
RATIOS = tuple(range(1, 21))


class SamplerError(ScoringError):
    """This sampler cannot work on these rows, though another may."""


def resample(
    matrix: Floats, labels: Mask, weights: Floats, sampler: str, ratio: float, seed: int
) -> tuple[Floats, Mask, Floats]:
    """The rows, resampled to `ratio` negatives for each positive unless they have fewer already.

    Distances are taken between standardised rows with medians in the gaps. Real rows come back
    with their own values and weights, missing values included. A row that a sampler makes up has
    the mean weight of its class.
    """
    positives, negatives = int(labels.sum()), int((~labels).sum())
    fewer = {0: max(1, round(positives * ratio))}
    more = {1: int(negatives / ratio)}
    if sampler == "none" or (sampler not in WITHOUT_RATIO and more[1] <= positives):
        return matrix, labels, weights
    neighbours = min(5, positives - 1)
    clusters = MiniBatchKMeans(init="random", n_init=1, batch_size=4096, random_state=seed)
    chosen = {
        "random_under": RandomUnderSampler(sampling_strategy=fewer, random_state=seed),
        "near_miss": NearMiss(sampling_strategy=fewer, n_neighbors=min(3, positives)),
        "cluster_centroids": ClusterCentroids(sampling_strategy=fewer, estimator=clusters),
        "tomek_links": TomekLinks(sampling_strategy=[0]),
        "random_over": RandomOverSampler(sampling_strategy=more, random_state=seed),
        "smote": SMOTE(sampling_strategy=more, k_neighbors=neighbours, random_state=seed),
        "borderline_smote": BorderlineSMOTE(
            sampling_strategy=more, k_neighbors=neighbours, random_state=seed
        ),
        "adasyn": ADASYN(sampling_strategy=more, n_neighbors=neighbours, random_state=seed),
    }[sampler]
    scaler = StandardScaler()
    filled = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(matrix)
    try:
        rows, classes = chosen.fit_resample(scaler.fit_transform(filled), labels.astype(int))
    except (ValueError, RuntimeError) as error:
        raise SamplerError(
            f"The sampler {sampler} cannot work on these {positives} positive rows ({error}) "
            "Choose another sampler, or label more rows."
        ) from error
    if hasattr(chosen, "sample_indices_"):
        kept = chosen.sample_indices_
        return matrix[kept], labels[kept], weights[kept]
    rows = scaler.inverse_transform(rows)
    new_weights = np.where(classes == 1, weights[labels].mean(), weights[~labels].mean())
    if sampler == "cluster_centroids":
        rows[classes == 1], new_weights[classes == 1] = matrix[labels], weights[labels]
    else:
        rows[: len(matrix)], new_weights[: len(matrix)] = matrix, weights
    return rows, np.asarray(classes == 1), new_weights
