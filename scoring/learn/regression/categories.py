"""The encoding of a training table, in which a text with many values stands for their effects.

A value's *effect* is the mean error that an additive model of all else makes on it, shrunk towards
0 by how few keys have the value. A training row gets the effect as the other folds show it, so no
learner can read a row's own label from it, nor that of another row with its key.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scoring.inference.arrays import Floats
from scoring.inference.tables.encoding import MAX_INDICATORS, ColumnEncoding, TableEncoding
from scoring.learn.regression.additive import fit_additive
from scoring.learn.regression.labels import Labels

# Beside its effects, a text keeps an indicator for each value that this share of the rows have.
COMMON_SHARE = 0.05
PENALTY = 10.0
# The effects of several texts are fitted in turn, so many times.
PASSES = 3
# The most keys, all without any effect, that a value's own are averaged with.
MOST_SHRINKAGE = 1_000

Codes = NDArray[np.int32]


def plan_encoding(table: pa.Table) -> TableEncoding:
    """With every effect at 0."""
    columns = TableEncoding.fit(table).columns
    return TableEncoding(tuple(_planned(column, table) for column in columns))


def _planned(column: ColumnEncoding, table: pa.Table) -> ColumnEncoding:
    if not column.categories:
        return column
    indicators, effects = column.width, tuple[float, ...]()
    if len(column.categories) > MAX_INDICATORS:
        codes = column.numbering.codes(table[column.name])
        # There is always one, which shows where the text is missing.
        indicators = max(1, int(sum(np.bincount(codes[codes >= 0]) >= COMMON_SHARE * len(codes))))
        effects = (0.0,) * len(column.categories)
    # In alphabetical order, so that one more row does not swap two columns.
    categories = (*sorted(column.categories[:indicators]), *column.categories[indicators:])
    return ColumnEncoding(column.name, categories, indicators + bool(effects), effects)


def fit_effects(
    encoding: TableEncoding,
    table: pa.Table,
    labels: Labels,
    folds: NDArray[np.bool_],
    sample: NDArray[np.intp],
) -> tuple[TableEncoding, Floats]:
    """The encoding with its effects, and the rows' out-of-fold values for its `effect_columns`.

    `folds` is shaped (folds, rows). The additive model is fitted on the rows of the `sample`.
    """
    texts = [column for column in encoding.columns if column.effects]
    out_of_fold = np.empty((len(labels), len(texts)))
    if not texts:
        return encoding, out_of_fold
    encoded = encoding.transform(table.take(sample))
    encoded[:, encoding.effect_columns] = 0
    others = fit_additive(encoded, labels[sample], PENALTY, {})
    errors = labels.less(np.concatenate([others.evaluate(m) for _, m in encoding.batches(table)]))
    # A key counts once, however many rows it has.
    errors = replace(errors, weights=errors.weights / np.bincount(errors.groups)[errors.groups])

    # Code 0 is for a missing value.
    codes = np.array([text.numbering.codes(table[text.name]).clip(-1) + 1 for text in texts])
    sizes = [len(text.effects) + 1 for text in texts]
    for fold in folds:
        effects = _effects(codes[:, ~fold], sizes, errors[~fold])
        out_of_fold[fold] = np.transpose(list(map(np.take, effects, codes[:, fold])))
    fitted = {
        text.name: replace(text, effects=tuple(effects[1:].tolist()))
        for text, effects in zip(texts, _effects(codes, sizes, errors), strict=True)
    }
    return TableEncoding(tuple(fitted.get(c.name, c) for c in encoding.columns)), out_of_fold


def _effects(codes: Codes, sizes: list[int], errors: Labels) -> list[Floats]:
    effects, left = [np.zeros(size) for size in sizes], errors.values - errors.mean(errors.values)
    for _ in range(PASSES):
        for own, effect in zip(codes, effects, strict=True):
            left += effect[own]
            effect[:] = _shrunk_means(own, len(effect), left, errors.weights * (own > 0))
            left -= effect[own]
    return effects


def _shrunk_means(codes: Codes, size: int, values: Floats, weights: Floats) -> Floats:
    """By empirical Bayes: the less the means differ beyond their noise, the more they shrink."""
    counts, sums = np.bincount(codes, weights, size), np.bincount(codes, weights * values, size)
    seen, total = counts > 0, weights @ values**2
    if not total:
        return np.zeros(size)
    between, used = np.sum(sums[seen] ** 2 / counts[seen]), counts.clip(0, 1).sum()
    # As if ten more rows had the whole variance, since values that occur once show no noise.
    noise = (total - between + 10 * total / counts.sum()) / (counts.sum() - used + 10)
    signal = (between - used * noise) / counts.sum()
    return sums / (counts + noise / max(signal, noise / MOST_SHRINKAGE))
