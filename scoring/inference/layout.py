"""Trees rearranged for the kernels.

A tree's *crown* is its 255 busiest splits, so that one byte can number the *exits* below them. In
most trees the crown is the whole tree and the exits are its leaves. The splits that a larger tree
has left over are its *branches*, which rows walk one by one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.inference.binning import starts_of
from scoring.inference.kernels import BUNDLE, BYTE_VALUES
from scoring.inference.trees import Trees, constant_trees, sum_trees

LEAF = -1


@dataclass(frozen=True)
class Splits:
    pages: NDArray[np.uint32]
    cuts: NDArray[np.int8]
    columns: NDArray[np.uint32]
    # How the expected value moves on going left and on going right.
    steps: NDArray[np.float32]


@dataclass(frozen=True)
class Layout:
    bias: float
    # The mean prediction over the training rows.
    expected_value: float
    # For each tree, padded to whole bundles. A tree that is not symmetric has depth 0.
    crown_starts: NDArray[np.uint32]
    exit_starts: NDArray[np.uint32]
    symmetric_depths: NDArray[np.uint8]
    # For each split of a crown, with the leftmost exit on either side of it.
    crown: Splits
    left_exits: NDArray[np.uint8]
    right_exits: NDArray[np.uint8]
    # For each exit: the branch that it leads to, or LEAF and that leaf's value.
    exit_branches: NDArray[np.int32]
    exit_values: NDArray[np.float64]
    # For each branch, with the same for its two children.
    branches: Splits
    children: NDArray[np.int32]
    child_values: NDArray[np.float64]


class Shape:
    """What follows from the stored leaf counts: each split's place, children and weight."""

    def __init__(self, trees: Trees) -> None:
        count = len(trees.columns)
        self.leaf_starts = starts_of(trees.leaf_counts).astype(np.int32)
        self.split_starts = starts_of(trees.leaf_counts - 1).astype(np.int32)
        self.tree = np.repeat(np.arange(len(trees.leaf_counts)), trees.leaf_counts - 1)
        self.depth = np.empty(count, np.int32)
        # For the left and the right side: the leftmost leaf, and the next split or LEAF.
        self.first_leaves = np.empty((count, 2), np.int32)
        self.children = np.empty((count, 2), np.int32)
        self.is_even = np.empty(count, np.bool_)

        has_root = trees.leaf_counts > 1
        splits, first = self.split_starts[:-1][has_root], self.leaf_starts[:-1][has_root]
        leaves = trees.leaf_counts[has_root]
        self.levels: list[NDArray[np.int32]] = []
        while len(splits):
            left = trees.left_leaf_counts[splits]
            self.depth[splits] = len(self.levels)
            self.is_even[splits] = 2 * left == leaves
            self.levels.append(splits)
            side_leaves = np.column_stack([left, leaves - left])
            side_first = np.column_stack([first, first + left])
            side_splits = np.column_stack([splits + 1, splits + left])
            goes_on = side_leaves > 1
            self.first_leaves[splits] = side_first
            self.children[splits] = np.where(goes_on, side_splits, LEAF)
            splits, first, leaves = side_splits[goes_on], side_first[goes_on], side_leaves[goes_on]


def lay_out(model: Trees, pages: NDArray[np.uint32], cuts: NDArray[np.int8]) -> Layout:
    trees = sum_trees([model, constant_trees(-len(model.leaf_counts) % BUNDLE)])
    shape = Shape(trees)
    weights, steps, expected_value = _expectations(trees, shape)
    in_crown = _choose_crowns(shape, weights)
    crown, branches = np.flatnonzero(in_crown), np.flatnonzero(~in_crown)

    def splits(chosen: NDArray[np.intp]) -> Splits:
        columns = trees.columns[chosen].astype(np.uint32)
        return Splits(pages[chosen], cuts[chosen], columns, steps[chosen])

    # An exit is known by its leftmost leaf.
    crown_leaves = shape.first_leaves[crown]
    starts_exit = np.zeros(len(trees.leaf_values), np.bool_)
    starts_exit[shape.leaf_starts[:-1]] = starts_exit[crown_leaves[:, 1]] = True
    exit_of_leaf = starts_of(starts_exit)
    exit_starts, crown_exits = exit_of_leaf[shape.leaf_starts], exit_of_leaf[crown_leaves]
    own_exits = crown_exits - exit_starts[shape.tree[crown], None]

    # The spare last element makes LEAF look itself up.
    branch_of_split = np.full(len(in_crown) + 1, LEAF, np.int32)
    branch_of_split[branches] = np.arange(len(branches))
    next_branches = branch_of_split[shape.children]
    leads_on = next_branches[crown] != LEAF
    exit_branches = np.full(exit_starts[-1], LEAF, np.int32)
    exit_branches[crown_exits[leads_on]] = next_branches[crown][leads_on]
    children = next_branches[branches]

    return Layout(
        bias=trees.bias,
        expected_value=expected_value,
        crown_starts=starts_of(np.diff(exit_starts) - 1),
        exit_starts=exit_starts,
        symmetric_depths=_symmetric_depths(trees, shape, pages, cuts),
        crown=splits(crown),
        left_exits=own_exits[:, 0].astype(np.uint8),
        right_exits=own_exits[:, 1].astype(np.uint8),
        exit_branches=exit_branches,
        exit_values=np.where(exit_branches == LEAF, trees.leaf_values[starts_exit], 0.0),
        branches=splits(branches),
        children=children,
        child_values=np.where(children == LEAF, trees.leaf_values[shape.first_leaves[branches]], 0),
    )


def _expectations(
    trees: Trees, shape: Shape
) -> tuple[NDArray[np.float64], NDArray[np.float32], float]:
    """Each split's training weight and steps, and the whole model's expected value."""
    count = len(trees.columns)
    weights, means, steps = np.zeros(count), np.zeros(count), np.empty((count, 2), np.float32)
    for splits in reversed(shape.levels):
        children, leaves = shape.children[splits], shape.first_leaves[splits]
        side_weights = np.where(children == LEAF, trees.leaf_weights[leaves], weights[children])
        side_means = np.where(children == LEAF, trees.leaf_values[leaves], means[children])
        total = side_weights[:, 0] + side_weights[:, 1]
        # Symmetric trees have splits that no training row reached.
        right_share = np.divide(
            side_weights[:, 1], total, np.full(len(total), 0.5), where=total > 0
        )
        mean = side_means[:, 0] + right_share * (side_means[:, 1] - side_means[:, 0])
        weights[splits], means[splits], steps[splits] = total, mean, side_means - mean[:, None]
    has_root = trees.leaf_counts > 1
    roots, lone_leaves = shape.split_starts[:-1][has_root], shape.leaf_starts[:-1][~has_root]
    expected_value = trees.bias + means[roots].sum() + trees.leaf_values[lone_leaves].sum()
    return weights, steps, float(expected_value)


def _choose_crowns(shape: Shape, weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    in_crown = np.ones(len(weights), np.bool_)
    for tree in np.flatnonzero(np.diff(shape.leaf_starts) > BYTE_VALUES):
        first, end = shape.split_starts[tree : tree + 2]
        # No child outweighs its parent and ties keep their pre-order, so a crown has no gaps.
        busiest_first = np.argsort(-weights[first:end], kind="stable")
        in_crown[first + busiest_first[BYTE_VALUES - 1 :]] = False
    return in_crown


def _symmetric_depths(
    trees: Trees, shape: Shape, pages: NDArray[np.uint32], cuts: NDArray[np.int8]
) -> NDArray[np.uint8]:
    leftmost = shape.split_starts[shape.tree] + shape.depth
    is_regular = shape.is_even & (pages == pages[leftmost]) & (cuts == cuts[leftmost])
    is_symmetric = trees.leaf_counts <= BYTE_VALUES
    is_symmetric[shape.tree[~is_regular]] = False
    return np.where(is_symmetric, np.log2(trees.leaf_counts).round(), 0).astype(np.uint8)
