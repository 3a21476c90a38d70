"""The compiled kernels: growing trees leaf by leaf from histograms, and applying them.

The method is LightGBM's (Ke et al., 2017). What makes it quicker on small tables is the layout. A
leaf's histogram has one *slot* for each possible split, with the sums of the gradients and hessians
on one side of it. So one vectorised loop scores all the splits of all the columns, and a leaf's
histogram is still its parent's less its sibling's.

A gradient and its hessian travel as one complex number, which the processor adds in one step.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import void
from numba.extending import intrinsic

from featsift.compiling import compiled, helper

# The kinds of column, and what their slots hold.
ORDERED = 0  # the bins up to each bin
WITH_MISSING = 1  # the same, and then all of those again without the missing values
FEW_LEVELS = 2  # each level
MANY_LEVELS = 3  # each level, though a split takes a group of them

SQUARED_ERROR, LOG_LOSS, GIVEN = 0, 1, 2

# In a tree, a value's bin is (its code + the tree's offset) // STRIDE.
STRIDE = 8

# A split is a row of integers. It moves some of a leaf's rows to a new leaf: those whose bin is
# from LOW to HIGH, or, in a column of many levels, those of the HIGH levels listed from LEVELS on.
LEAF, COLUMN, LOW, HIGH, LEVELS = range(5)
MAX_GROUP = 32
SPLIT_WIDTH = LEVELS + MAX_GROUP
_GROUP_L2 = 10.0  # a group is chosen by its gradients, so it is shrunk more
_MIN_HESSIAN = 1e-3
_NO_SLOT = np.int32(2**31 - 1)
_BLOCK = 64  # slots, which a vectorised loop takes at a time. It would take a rest one by one


class Binned(NamedTuple):
    codes: np.ndarray  # a row for each column
    sizes: np.ndarray
    kinds: np.ndarray


class Rules(NamedTuple):
    """Every field is a float, so that one compiled version serves them all."""

    learning_rate: float
    min_leaf_rows: float
    l2: float
    path_smoothing: float  # a leaf's value is shrunk to its parent's, by so many rows' worth
    max_step: float
    min_level_rows: float  # also the prior count when levels are ordered by their gradients
    min_group_rows: float


class Trees(NamedTuple):
    """Arrays with a row for each tree, which `boost` fills."""

    columns: np.ndarray  # that it may split on, with those of many levels last
    offsets: np.ndarray  # each below STRIDE
    splits: np.ndarray  # split n makes leaf n + 1; LEAF is -1 in those that were not made
    values: np.ndarray  # of its leaves
    gains: np.ndarray  # of its splits

    @classmethod
    def allocate(cls, columns: np.ndarray, offsets: np.ndarray, leaves: int) -> "Trees":
        splits = np.zeros((len(columns), leaves - 1, SPLIT_WIDTH), np.int32)
        splits[:, :, LEAF] = -1
        values, gains = np.zeros((len(columns), leaves)), np.zeros(splits.shape[:2])
        return cls(columns, offsets, splits, values, gains)

    def only(self, tree: int) -> "Trees":
        """A view of one tree."""
        return Trees(*(each[tree : tree + 1] for each in self))

    def sum_gains(self, width: int) -> np.ndarray:
        return np.bincount(self.splits[:, :, COLUMN].ravel(), self.gains.ravel(), width)


@compiled
def boost(
    data: Binned,
    rules: Rules,
    loss: int,
    labels: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    trees: Trees,
) -> None:
    """Grow the trees, and add them to `scores`. Its rows, like those of `labels`, take turns.

    If the loss is GIVEN, `labels` and `weights` are the gradients and hessians of one tree.
    """
    outputs, height = scores.shape
    starts = np.empty(trees.columns.shape[1] + 1, np.int64)
    room = 0
    for tree in range(len(trees.columns)):
        _place_slots(data, trees.columns[tree], starts)
        room = max(room, starts[-1])
    histograms = np.zeros((trees.values.shape[1], 2, _round_up(room)), np.float32)
    sums = np.zeros(room, np.complex128)
    derivatives = np.empty((outputs, height), np.complex128)
    for tree in range(len(trees.columns)):
        turn = tree % outputs
        if turn == 0:
            _differentiate(loss, labels, weights, scores, derivatives)
        _place_slots(data, trees.columns[tree], starts)
        _grow(data, rules, derivatives[turn], trees, tree, starts, histograms, sums, scores[turn])


@compiled
def predict(data: Binned, trees: Trees, scores: np.ndarray) -> None:
    """Add the trees to the rows of `scores` in turn. Each split is one pass over all the rows."""
    moves, leaves = np.empty(2**16, np.bool_), np.empty(scores.shape[1], np.uint16)
    splits, values = trees.splits, trees.values
    for tree in range(len(splits)):
        offset = trees.offsets[tree]
        for row in range(len(leaves)):
            leaves[row] = 0
        for number in range(splits.shape[1]):
            split = splits[tree, number]
            if split[LEAF] < 0:
                break
            codes = data.codes[split[COLUMN]]
            old, new = np.uint16(split[LEAF]), np.uint16(number + 1)
            if data.kinds[split[COLUMN]] == MANY_LEVELS:
                _mark(split, data, moves)
                for row in range(len(leaves)):
                    is_within = moves[codes[row] // STRIDE]
                    leaves[row] = new if (leaves[row] == old) & is_within else leaves[row]
            else:
                low = np.uint16(max(0, split[LOW] * STRIDE - offset))
                high = np.uint16((split[HIGH] + 1) * STRIDE - offset - 1)
                for row in range(len(leaves)):
                    is_within = (codes[row] >= low) & (codes[row] <= high)
                    leaves[row] = new if (leaves[row] == old) & is_within else leaves[row]
        out = scores[tree % len(scores)]
        for row in range(len(leaves)):
            out[row] += values[tree, leaves[row]]


@helper
def _differentiate(
    loss: int, labels: np.ndarray, weights: np.ndarray, scores: np.ndarray, out: np.ndarray
) -> None:
    """The rows are innermost in every loop, so that the processor takes several at a time."""
    outputs, height = scores.shape
    if loss != LOG_LOSS:
        for row in range(height):
            label, weight = labels[0, row], weights[row]
            gradient = label if loss == GIVEN else weight * (scores[0, row] - label)
            out[0, row] = complex(gradient, weight)
        return
    odds, totals = np.empty((outputs, height)), np.empty(height)
    for row in range(height):
        totals[row] = 1.0 if outputs == 1 else 0.0  # of two classes, the first has a score of 0
    for output in range(outputs):
        for row in range(height):
            odds[output, row] = _exp(scores[output, row])
            totals[row] += odds[output, row]
    scale = 1.0 if outputs == 1 else outputs / (outputs - 1)
    for output in range(outputs):
        for row in range(height):
            p, weight = odds[output, row] / totals[row], weights[row]
            gradient = weight * (p - labels[output, row])
            out[output, row] = complex(gradient, scale * weight * p * (1 - p))


@helper
def _exp(x: float) -> float:
    """To nine digits within ±40, and level beyond. A call of the C library is not vectorised."""
    x = (40.0 if x > 40.0 else -40.0 if x < -40.0 else x) / 1024
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        power *= power
    return power


@helper
def _round_up(slots: int) -> int:
    return (slots + _BLOCK - 1) // _BLOCK * _BLOCK


@helper
def _place_slots(data: Binned, columns: np.ndarray, starts: np.ndarray) -> None:
    starts[0] = 0
    for at in range(len(columns)):
        copies = 2 if data.kinds[columns[at]] == WITH_MISSING else 1
        starts[at + 1] = starts[at] + copies * data.sizes[columns[at]]


@helper
def _grow(
    data: Binned,
    rules: Rules,
    derivatives: np.ndarray,
    trees: Trees,
    tree: int,
    starts: np.ndarray,
    histograms: np.ndarray,
    sums: np.ndarray,
    scores: np.ndarray,
) -> None:
    """One tree, which always splits the leaf with the most to gain."""
    columns, values, height = trees.columns[tree], trees.values[tree], len(derivatives)
    max_leaves, slots, offset = len(values), _round_up(starts[-1]), trees.offsets[tree]
    rows, spare = np.empty(height, np.uint32), np.empty(height, np.uint32)
    for row in range(height):
        rows[row] = row
    moves, scratch = np.empty(slots, np.bool_), np.empty(slots, np.float32)
    # For each leaf: its stretch of `rows`, where its histogram is, its sums, and its best split.
    firsts, ends = np.zeros(max_leaves, np.int64), np.zeros(max_leaves, np.int64)
    places, totals = np.zeros(max_leaves, np.int64), np.zeros(max_leaves, np.complex128)
    best, gains = np.empty((max_leaves, SPLIT_WIDTH), np.int32), np.empty(max_leaves, np.float32)

    ends[0] = height
    totals[0] = _fill(data, columns, offset, starts, derivatives, rows, sums, histograms[0])
    values[0] = min(
        max(-totals[0].real / (totals[0].imag + rules.l2), -rules.max_step), rules.max_step
    )
    count, changed = 1, (0, 0)
    while count < max_leaves:
        for side in range(min(2, count)):
            leaf = changed[side]
            node = _make_node(rules, totals[leaf], ends[leaf] - firsts[leaf], values[leaf])
            gains[leaf] = _find_split(
                data, columns, starts, rules, node, histograms[places[leaf]], scratch, best[leaf]
            )
        old, new, moved = 0, count, 0
        while not moved:
            for leaf in range(count):
                old = leaf if gains[leaf] > gains[old] else old
            if not gains[old] > 0:
                break
            _mark(best[old], data, moves)
            stretch = rows[firsts[old] : ends[old]]
            codes = data.codes[best[old, COLUMN]]
            moved = _partition(stretch, codes, offset, moves, spare) % len(stretch)
            gains[old] *= moved > 0  # rounding can suggest a split that has an empty side
        if not moved:
            break
        for field in range(SPLIT_WIDTH):
            trees.splits[tree, count - 1, field] = best[old, field]
        trees.splits[tree, count - 1, LEAF], trees.gains[tree, count - 1] = old, gains[old]
        firsts[new], ends[new], ends[old] = ends[old] - moved, ends[old], ends[old] - moved

        small, large = (new, old) if moved <= ends[old] - firsts[old] else (old, new)
        total, place = totals[old], places[old]
        places[small], places[large] = count, place
        stretch = rows[firsts[small] : ends[small]]
        if count + 1 < max_leaves:
            totals[small] = _fill(
                data, columns, offset, starts, derivatives, stretch, sums, histograms[count]
            )
            for part in range(2):
                parent, sibling = histograms[place, part], histograms[count, part]
                for slot in range(slots):
                    parent[slot] -= sibling[slot]
        else:  # the last two leaves need no histograms
            totals[small] = _sum(derivatives, stretch)
        totals[large] = total - totals[small]
        node = _make_node(rules, total, ends[new] - firsts[old], values[old])
        l2 = rules.l2 + _GROUP_L2 * (data.kinds[best[old, COLUMN]] == MANY_LEVELS)
        count, changed = count + 1, (old, new)
        for leaf in changed:
            gradient, hessian = np.float32(totals[leaf].real), np.float32(totals[leaf].imag + l2)
            values[leaf] = _find_value(
                node, gradient, hessian, np.float32(ends[leaf] - firsts[leaf])
            )

    for leaf in range(count):
        values[leaf] *= rules.learning_rate
        for row in rows[firsts[leaf] : ends[leaf]]:
            scores[row] += values[leaf]


class _Node(NamedTuple):
    """A leaf that may be split, in single precision, of which a processor takes more at a time."""

    gradient: np.float32
    hessian: np.float32
    rows_per_hessian: np.float32  # histograms hold no counts, so these are estimated
    value: np.float32
    l2: np.float32
    path_smoothing: np.float32
    max_step: np.float32
    min_hessian: np.float32


@helper
def _make_node(rules: Rules, total: complex, height: int, value: float) -> _Node:
    rows_per_hessian = height / max(total.imag, _MIN_HESSIAN)
    return _Node(
        np.float32(total.real),
        np.float32(total.imag),
        np.float32(rows_per_hessian),
        np.float32(value),
        np.float32(rules.l2),
        np.float32(rules.path_smoothing),
        np.float32(rules.max_step),
        np.float32(max((rules.min_leaf_rows - 0.5) / rows_per_hessian, _MIN_HESSIAN)),
    )


@helper
def _find_value(
    node: _Node, gradient: np.float32, hessian: np.float32, rows: np.float32
) -> np.float32:
    """A child's Newton step, capped and shrunk toward the node's. `hessian` includes the L2."""
    step = -gradient / hessian
    step = node.max_step if step > node.max_step else step
    step = -node.max_step if step < -node.max_step else step
    return (step * rows + node.value * node.path_smoothing) / (rows + node.path_smoothing)


@helper
def _score(node: _Node, gradient: np.float32, hessian: np.float32, l2: np.float32) -> np.float32:
    """Twice the fall in the loss, to second order, from giving these rows a leaf of their own."""
    value = _find_value(node, gradient, hessian + l2, hessian * node.rows_per_hessian)
    return -value * (gradient + gradient + (hessian + l2) * value)


@helper
def _score_split(
    node: _Node, gradient: np.float32, hessian: np.float32, l2: np.float32
) -> np.float32:
    """The score of both sides, from the sums of one; 0 if either is too small."""
    other = node.hessian - hessian
    both = _score(node, gradient, hessian, l2) + _score(node, node.gradient - gradient, other, l2)
    return both if (hessian >= node.min_hessian) & (other >= node.min_hessian) else np.float32(0)


@helper
def _find_split(
    data: Binned,
    columns: np.ndarray,
    starts: np.ndarray,
    rules: Rules,
    node: _Node,
    histogram: np.ndarray,
    scratch: np.ndarray,
    split: np.ndarray,
) -> np.float32:
    """Write the leaf's best split, and return its gain."""
    if node.hessian < 2 * node.min_hessian:
        return np.float32(0)
    plain = len(columns)
    while plain and data.kinds[columns[plain - 1]] == MANY_LEVELS:
        plain -= 1
    gradients, hessians = histogram[0], histogram[1]
    used, slots = np.int32(starts[plain]), _round_up(starts[plain])
    for slot in range(slots):
        score = _score_split(node, gradients[slot], hessians[slot], node.l2)
        scratch[slot] = score if np.int32(slot) < used else np.float32(0)
    # Positive floats are in the order of their bits, and a maximum of integers is vectorised.
    bits, top = scratch.view(np.int32), np.int32(0)
    for slot in range(slots):
        top = np.int32(max(top, bits[slot]))
    unsplit = best = max(np.float32(0), _score(node, node.gradient, node.hessian, node.l2))
    if top > 0:
        first, at = _NO_SLOT, 0
        for slot in range(slots):  # so is a minimum, unlike a search that stops early
            first = np.int32(min(first, np.int32(slot) if bits[slot] == top else _NO_SLOT))
        while starts[at + 1] <= first:
            at += 1
        size, place = data.sizes[columns[at]], first - starts[at]
        best, split[COLUMN], split[HIGH] = max(best, scratch[first]), columns[at], place % size
        split[LOW] = place if data.kinds[columns[at]] == FEW_LEVELS else place // size
    for at in range(plain, len(columns)):
        own = slice(starts[at], starts[at + 1] - 1)  # the last bin pools the rare levels
        score = _find_group(rules, node, gradients[own], hessians[own], best, split)
        if score > best:
            best, split[COLUMN] = score, columns[at]
    return best - unsplit


@helper
def _find_group(
    rules: Rules,
    node: _Node,
    gradients: np.ndarray,
    hessians: np.ndarray,
    best: np.float32,
    split: np.ndarray,
) -> np.float32:
    """Write the group of levels that beats `best`, if any does, and return the best score.

    The groups are the levels with the lowest mean gradients, or the highest (Fisher, 1958).
    """
    keys, levels = np.empty(MAX_GROUP + 1, np.float32), np.empty(MAX_GROUP + 1, np.int32)
    min_level = (rules.min_level_rows - 0.5) / node.rows_per_hessian
    min_group = (rules.min_group_rows - 0.5) / node.rows_per_hessian
    for sign in (1, -1):
        count = 0
        for level in range(len(gradients)):
            if hessians[level] >= min_level:
                key = sign * gradients[level] / (hessians[level] + rules.min_level_rows)
                at, count = min(count, MAX_GROUP), count + 1
                while at and keys[at - 1] > key:
                    keys[at], levels[at] = keys[at - 1], levels[at - 1]
                    at -= 1
                keys[at], levels[at] = key, level
        gradient = hessian = tried = np.float32(0)
        for at in range(min(MAX_GROUP, (count + 1) // 2)):
            gradient, hessian = gradient + gradients[levels[at]], hessian + hessians[levels[at]]
            if min(hessian - tried, node.hessian - hessian) >= min_group:
                tried = hessian
                score = _score_split(node, gradient, hessian, np.float32(node.l2 + _GROUP_L2))
                if score > best:
                    best, split[HIGH] = score, at + 1
                    for member in range(at + 1):
                        split[LEVELS + member] = levels[member]
    return best


@intrinsic
def _add_to(_: Any, sums: Any, slot: Any, both: Any) -> Any:
    """`sums[slot] += both` as one vector addition, where Numba would add each part by itself."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, at, number = arguments
        pair = ir.VectorType(ir.DoubleType(), 2)
        added = pair(ir.Undefined)
        for part in range(2):
            value = builder.extract_value(number, part)
            added = builder.insert_element(added, value, ir.IntType(32)(part))
        start = context.make_array(sums)(context, builder, array).data
        place = builder.bitcast(builder.gep(start, [at]), pair.as_pointer())
        builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)

    return void(sums, slot, both), build


@helper
def _find_bin(code: int, offset: int) -> np.uint64:
    """Unsigned, as indices in the inner loops are, so that none is checked for being negative."""
    return np.uint64(code + offset) // np.uint64(STRIDE)


@helper
def _mark(split: np.ndarray, data: Binned, moves: np.ndarray) -> None:
    """For each bin of the split's column, whether its rows move to the new leaf."""
    is_group = data.kinds[split[COLUMN]] == MANY_LEVELS
    for at in range(data.sizes[split[COLUMN]]):
        moves[at] = (not is_group) & (at >= split[LOW]) & (at <= split[HIGH])
    for member in range(split[HIGH] if is_group else 0):
        moves[split[LEVELS + member]] = True


@helper
def _partition(
    rows: np.ndarray, codes: np.ndarray, offset: int, moves: np.ndarray, spare: np.ndarray
) -> int:
    """Put the rows that move last, each side in its order, and return how many they are."""
    moved = np.uint64(0)
    for at in range(len(rows)):
        row = rows[at]
        rows[np.uint64(at) - moved] = spare[moved] = row
        moved += np.uint64(moves[_find_bin(codes[row], offset)])
    last = rows[len(rows) - np.int64(moved) :]
    for at in range(len(last)):
        last[at] = spare[at]
    return len(last)


@helper
def _sum(derivatives: np.ndarray, rows: np.ndarray) -> complex:
    total = 0j
    for place in range(len(rows)):
        total += derivatives[rows[place]]
    return total


@helper
def _fill(
    data: Binned,
    columns: np.ndarray,
    offset: int,
    starts: np.ndarray,
    derivatives: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
    histogram: np.ndarray,
) -> complex:
    """Write the histogram of these rows, and return their total. `sums` is all 0, and stays so."""
    for place in range(len(rows)):
        row = rows[place]
        both = derivatives[row]
        for at in range(len(columns)):  # innermost, so that no addition waits for the one before
            code = data.codes[np.uint64(columns[at]), row]
            own_slot = _find_bin(code, starts[at] * STRIDE + offset)
            _add_to(sums, own_slot, both)  # type: ignore[call-arg]

    total = 0j
    for at in range(len(columns)):
        kind, size = data.kinds[columns[at]], np.uint64(data.sizes[columns[at]])
        first = np.uint64(starts[at])
        total, missing = 0j, sums[first]
        for slot in range(first, first + size):
            total += sums[slot]
            side = total if kind <= WITH_MISSING else sums[slot]
            histogram[0, slot], histogram[1, slot], sums[slot] = side.real, side.imag, 0
        if kind == WITH_MISSING:
            for slot in range(first, first + size):
                histogram[0, slot + size] = histogram[0, slot] - np.float32(missing.real)
                histogram[1, slot + size] = histogram[1, slot] - np.float32(missing.imag)
    return total
