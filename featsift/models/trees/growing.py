"""The compiled kernels: growing trees leaf by leaf from histograms, and applying them.

The method is LightGBM's (Ke et al., 2017). What makes it quicker on small tables is the layout. A
leaf's histogram has one *slot* for each possible split, with the sums of the gradients and hessians
on one side of it. So one vectorised loop scores all the splits of all the columns, and a leaf's
histogram is still its parent's less its sibling's.

A row's gradient and hessian are rounded to 32-bit integers and *packed* into one of 64 bits, as in
LightGBM's quantized training. One addition then sums both, and sums are exact in any order.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from featsift.compiling import compiled, inlined, uncounted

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
_PACKED_BITS = 30  # of a sum over all the rows, which leaves room for the rounding and the sign
_HIGH_HALF = int(sys.byteorder == "little")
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


class _Work(NamedTuple):
    """The memory that one tree after another is grown in."""

    starts: np.ndarray  # the first slot of each of the tree's columns, and then the end
    packed: np.ndarray  # each row's derivatives
    gathered: np.ndarray  # those of one leaf's rows
    rows: np.ndarray  # leaf by leaf
    spare: np.ndarray
    histograms: np.ndarray
    scores: np.ndarray  # of one leaf's slots
    moves: np.ndarray  # for each bin of a split's column
    keys: np.ndarray  # by which `levels` are sorted
    levels: np.ndarray
    # For each leaf: its stretch of `rows`, where its histogram is, its sums, and its best split.
    firsts: np.ndarray
    ends: np.ndarray
    places: np.ndarray
    totals: np.ndarray
    splits: np.ndarray
    gains: np.ndarray


class _Units(NamedTuple):
    """What a packed 1 stands for."""

    gradient: np.float32
    hessian: np.float32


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
    leaves, slots = trees.values.shape[1], _round_up(room)
    work = _Work(
        starts=starts,
        packed=np.empty(height, np.int64),
        gathered=np.empty(height, np.int64),
        rows=np.empty(height, np.uint32),
        spare=np.empty(height, np.uint32),
        histograms=np.zeros((leaves, slots), np.int64),
        scores=np.empty(slots, np.float32),
        moves=np.empty(slots, np.bool_),
        keys=np.empty(MAX_GROUP + 1, np.float32),
        levels=np.empty(MAX_GROUP + 1, np.int32),
        firsts=np.empty(leaves, np.int64),
        ends=np.empty(leaves, np.int64),
        places=np.empty(leaves, np.int64),
        totals=np.empty(leaves, np.int64),
        splits=np.zeros((leaves, SPLIT_WIDTH), np.int32),
        gains=np.empty(leaves, np.float32),
    )
    gradients, hessians = np.empty((outputs, height)), np.empty((outputs, height))
    for tree in range(len(trees.columns)):
        turn = tree % outputs
        if turn == 0:
            _differentiate(loss, labels, weights, scores, gradients, hessians)
        units = _pack(gradients[turn], hessians[turn], work.packed)
        _place_slots(data, trees.columns[tree], starts)
        _grow(data, rules, units, trees, tree, work, scores[turn])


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


@uncounted
def _differentiate(
    loss: int,
    labels: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
) -> None:
    """The rows are innermost in every loop, so that the processor takes several at a time."""
    outputs, height = scores.shape
    if loss != LOG_LOSS:
        for row in range(height):
            label, weight = labels[0, row], weights[row]
            gradients[0, row] = label if loss == GIVEN else weight * (scores[0, row] - label)
            hessians[0, row] = weight
        return
    odds, totals = gradients, hessians[outputs - 1]  # until they are overwritten
    for row in range(height):
        totals[row] = 1.0 if outputs == 1 else 0.0  # of two classes, the first has a score of 0
    for output in range(outputs):
        for row in range(height):
            odds[output, row] = _exp(scores[output, row])
            totals[row] += odds[output, row]
    scale = 1.0 if outputs == 1 else outputs / (outputs - 1)
    for output in range(outputs):
        for row in range(height):
            odds[output, row] /= totals[row]
        for row in range(height):
            p, weight = gradients[output, row], weights[row]
            gradients[output, row] = weight * (p - labels[output, row])
            hessians[output, row] = scale * weight * p * (1 - p)


@uncounted
def _pack(gradients: np.ndarray, hessians: np.ndarray, packed: np.ndarray) -> _Units:
    gradient, hessian = _find_unit(gradients), _find_unit(hessians)
    per_gradient, per_hessian = 1 / gradient, 1 / hessian
    for row in range(len(packed)):
        high = np.int64(np.int32(np.rint(gradients[row] * per_gradient)))
        packed[row] = (high << 32) + np.int32(np.rint(abs(hessians[row]) * per_hessian))
    return _Units(np.float32(gradient), np.float32(hessian))


@uncounted
def _find_unit(values: np.ndarray) -> float:
    """A power of two, so that whole weights stay exact, in which no sum of the values overflows."""
    a = b = c = d = 1e-25  # four sums do not wait for each other
    for at in range(len(values) // 4):
        a, b = a + abs(values[4 * at]), b + abs(values[4 * at + 1])
        c, d = c + abs(values[4 * at + 2]), d + abs(values[4 * at + 3])
    for at in range(len(values) // 4 * 4, len(values)):
        a += abs(values[at])
    return math.ldexp(1.0, math.frexp(a + b + c + d)[1] - _PACKED_BITS)


@uncounted
def _unpack(units: _Units, packed: np.int64) -> tuple[np.float32, np.float32]:
    gradient, hessian = np.float32(np.int32(packed >> 32)), np.float32(np.int32(packed))
    return gradient * units.gradient, hessian * units.hessian


@uncounted
def _exp(x: float) -> float:
    """To nine digits within ±40, and level beyond. A call of the C library is not vectorised."""
    x = (40.0 if x > 40.0 else -40.0 if x < -40.0 else x) / 1024
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        power *= power
    return power


@uncounted
def _round_up(slots: int) -> int:
    return (slots + _BLOCK - 1) // _BLOCK * _BLOCK


@uncounted
def _place_slots(data: Binned, columns: np.ndarray, starts: np.ndarray) -> None:
    starts[0] = 0
    for at in range(len(columns)):
        copies = 2 if data.kinds[columns[at]] == WITH_MISSING else 1
        starts[at + 1] = starts[at] + copies * data.sizes[columns[at]]


@uncounted
def _grow(
    data: Binned,
    rules: Rules,
    units: _Units,
    trees: Trees,
    tree: int,
    work: _Work,
    scores: np.ndarray,
) -> None:
    """One tree, which always splits the leaf with the most to gain."""
    columns, values, offset = trees.columns[tree], trees.values[tree], trees.offsets[tree]
    rows, firsts, ends, places = work.rows, work.firsts, work.ends, work.places
    histograms, totals, best, gains = work.histograms, work.totals, work.splits, work.gains
    max_leaves, slots = len(values), _round_up(work.starts[-1])
    for row in range(len(rows)):
        rows[row] = row

    firsts[0], ends[0], places[0], totals[0] = 0, len(rows), 0, work.packed.sum()
    _fill(data, columns, offset, work.starts, work.packed, rows, histograms[0, :slots])
    gradient, hessian = _unpack(units, totals[0])
    values[0] = min(max(-gradient / (hessian + rules.l2), -rules.max_step), rules.max_step)
    count, changed = 1, (0, 0)
    while count < max_leaves:
        for side in range(min(2, count)):
            leaf = changed[side]
            node = _make_node(rules, units, totals[leaf], ends[leaf] - firsts[leaf], values[leaf])
            gains[leaf] = _find_split(data, columns, rules, node, work, leaf)
        old, new, moved = 0, count, 0
        while not moved:
            for leaf in range(count):
                old = leaf if gains[leaf] > gains[old] else old
            if not gains[old] > 0:
                break
            _mark(best[old], data, work.moves)
            stretch = rows[firsts[old] : ends[old]]
            codes = data.codes[best[old, COLUMN]]
            moved = _partition(stretch, codes, offset, work.moves, work.spare) % len(stretch)
            gains[old] *= moved > 0  # rounding can suggest a split that has an empty side
        if not moved:
            break
        is_group = data.kinds[best[old, COLUMN]] == MANY_LEVELS
        for field in range(LEVELS + is_group * best[old, HIGH]):
            trees.splits[tree, count - 1, field] = best[old, field]
        trees.splits[tree, count - 1, LEAF], trees.gains[tree, count - 1] = old, gains[old]
        firsts[new], ends[new], ends[old] = ends[old] - moved, ends[old], ends[old] - moved

        small, large = (new, old) if moved <= ends[old] - firsts[old] else (old, new)
        total, place = totals[old], places[old]
        places[small], places[large] = count, place
        stretch = rows[firsts[small] : ends[small]]
        totals[small] = _gather(work.packed, stretch, work.gathered)
        totals[large] = total - totals[small]
        if count + 1 < max_leaves:  # the last two leaves need no histograms
            parent, sibling = histograms[place], histograms[count, :slots]
            _fill(data, columns, offset, work.starts, work.gathered, stretch, sibling)
            for slot in range(slots):
                parent[slot] -= sibling[slot]
        node = _make_node(rules, units, total, ends[new] - firsts[old], values[old])
        l2 = np.float32(rules.l2 + _GROUP_L2 * is_group)
        count, changed = count + 1, (old, new)
        for leaf in changed:
            gradient, hessian = _unpack(units, totals[leaf])
            height = np.float32(ends[leaf] - firsts[leaf])
            values[leaf] = _find_value(node, gradient, hessian + l2, height)

    for leaf in range(count):
        value = values[leaf] = values[leaf] * rules.learning_rate
        for place in range(firsts[leaf], ends[leaf]):
            scores[rows[np.uint64(place)]] += value


class _Node(NamedTuple):
    """A leaf that may be split, in single precision, of which a processor takes more at a time."""

    units: _Units
    gradient: np.float32
    hessian: np.float32
    rows_per_hessian: np.float32  # histograms hold no counts, so these are estimated
    value: np.float32
    l2: np.float32
    path_smoothing: np.float32
    max_step: np.float32
    min_hessian: np.float32


@uncounted
def _make_node(rules: Rules, units: _Units, total: np.int64, height: int, value: float) -> _Node:
    gradient, hessian = _unpack(units, total)
    rows_per_hessian = height / max(np.float64(hessian), np.float64(_MIN_HESSIAN))
    return _Node(
        units,
        gradient,
        hessian,
        np.float32(rows_per_hessian),
        np.float32(value),
        np.float32(rules.l2),
        np.float32(rules.path_smoothing),
        np.float32(rules.max_step),
        np.float32(max((rules.min_leaf_rows - 0.5) / rows_per_hessian, _MIN_HESSIAN)),
    )


@uncounted
def _find_value(
    node: _Node, gradient: np.float32, hessian: np.float32, rows: np.float32
) -> np.float32:
    """A child's Newton step, capped and shrunk toward the node's. `hessian` includes the L2."""
    pull, cap = -gradient, node.max_step * hessian
    pull = cap if pull > cap else pull
    pull = -cap if pull < -cap else pull
    prior = node.value * node.path_smoothing
    return (pull * rows + prior * hessian) / ((rows + node.path_smoothing) * hessian)


@uncounted
def _score(node: _Node, gradient: np.float32, hessian: np.float32, l2: np.float32) -> np.float32:
    """Twice the fall in the loss, to second order, from giving these rows a leaf of their own."""
    value = _find_value(node, gradient, hessian + l2, hessian * node.rows_per_hessian)
    return -value * (gradient + gradient + (hessian + l2) * value)


@uncounted
def _score_split(
    node: _Node, gradient: np.float32, hessian: np.float32, l2: np.float32
) -> np.float32:
    """The score of both sides, from the sums of one; 0 if either is too small."""
    other = node.hessian - hessian
    both = _score(node, gradient, hessian, l2) + _score(node, node.gradient - gradient, other, l2)
    return both if (hessian >= node.min_hessian) & (other >= node.min_hessian) else np.float32(0)


@inlined
def _find_split(
    data: Binned, columns: np.ndarray, rules: Rules, node: _Node, work: _Work, leaf: int
) -> np.float32:
    """Write the leaf's best split, and return its gain."""
    if node.hessian < 2 * node.min_hessian:
        return np.float32(0)
    plain = len(columns)
    while plain and data.kinds[columns[plain - 1]] == MANY_LEVELS:
        plain -= 1
    starts, scratch = work.starts, work.scores
    histogram, split = work.histograms[work.places[leaf]], work.splits[leaf]
    used, slots = np.int32(starts[plain]), _round_up(starts[plain])
    halves = histogram.view(np.int32)  # of which a processor takes twice as many at a time
    top = np.int32(0)  # positive floats are in the order of their bits, whose maximum is vectorised
    for slot in range(slots):
        gradient = np.float32(halves[2 * slot + _HIGH_HALF]) * node.units.gradient
        hessian = np.float32(halves[2 * slot + 1 - _HIGH_HALF]) * node.units.hessian
        score = _score_split(node, gradient, hessian, node.l2)
        scratch[slot] = score = score if np.int32(slot) < used else np.float32(0)
        top = np.int32(max(top, np.float32(score).view(np.int32)))
    unsplit = best = max(np.float32(0), _score(node, node.gradient, node.hessian, node.l2))
    if top > 0:
        first, at = _NO_SLOT, 0
        for slot in range(slots):  # so is a minimum, unlike a search that stops early
            is_top = np.float32(scratch[slot]).view(np.int32) == top
            first = np.int32(min(first, np.int32(slot) if is_top else _NO_SLOT))
        while starts[at + 1] <= first:
            at += 1
        size, place = data.sizes[columns[at]], first - starts[at]
        best, split[COLUMN], split[HIGH] = max(best, scratch[first]), columns[at], place % size
        split[LOW] = place if data.kinds[columns[at]] == FEW_LEVELS else place // size
    for at in range(plain, len(columns)):
        own = histogram[starts[at] : starts[at + 1] - 1]  # the last bin pools the rare levels
        score = _find_group(rules, node, own, work, best, split)
        if score > best:
            best, split[COLUMN] = score, columns[at]
    return best - unsplit


@inlined
def _find_group(
    rules: Rules,
    node: _Node,
    histogram: np.ndarray,
    work: _Work,
    best: np.float32,
    split: np.ndarray,
) -> np.float32:
    """Write the group of levels that beats `best`, if any does, and return the best score.

    The groups are the levels with the lowest mean gradients, or the highest (Fisher, 1958).
    """
    keys, levels = work.keys, work.levels
    min_level = (rules.min_level_rows - 0.5) / node.rows_per_hessian
    min_group = (rules.min_group_rows - 0.5) / node.rows_per_hessian
    for sign in (1, -1):
        count = 0
        for level in range(len(histogram)):
            gradient, hessian = _unpack(node.units, histogram[level])
            if hessian >= min_level:
                key = sign * gradient / (hessian + rules.min_level_rows)
                at, count = min(count, MAX_GROUP), count + 1
                while at and keys[at - 1] > key:
                    keys[at], levels[at] = keys[at - 1], levels[at - 1]
                    at -= 1
                keys[at], levels[at] = key, level
        total, tried = 0, np.float32(0)
        for at in range(min(MAX_GROUP, (count + 1) // 2)):
            total += histogram[levels[at]]
            gradient, hessian = _unpack(node.units, total)
            if min(hessian - tried, node.hessian - hessian) >= min_group:
                tried = hessian
                score = _score_split(node, gradient, hessian, np.float32(node.l2 + _GROUP_L2))
                if score > best:
                    best, split[HIGH] = score, at + 1
                    for member in range(at + 1):
                        split[LEVELS + member] = levels[member]
    return best


@uncounted
def _find_bin(code: int, offset: int) -> np.uint64:
    """Unsigned, as indices in the inner loops are, so that none is checked for being negative."""
    return np.uint64(code + offset) // np.uint64(STRIDE)


@inlined
def _mark(split: np.ndarray, data: Binned, moves: np.ndarray) -> None:
    """For each bin of the split's column, whether its rows move to the new leaf."""
    is_group = data.kinds[split[COLUMN]] == MANY_LEVELS
    for at in range(data.sizes[split[COLUMN]]):
        moves[at] = (not is_group) & (at >= split[LOW]) & (at <= split[HIGH])
    for member in range(split[HIGH] if is_group else 0):
        moves[split[LEVELS + member]] = True


@uncounted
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


@uncounted
def _gather(packed: np.ndarray, rows: np.ndarray, gathered: np.ndarray) -> int:
    """Copy these rows' derivatives, and return their sum."""
    total = 0
    for place in range(len(rows)):
        gathered[place] = both = packed[rows[place]]
        total += both
    return total


@uncounted
def _fill(
    data: Binned,
    columns: np.ndarray,
    offset: int,
    starts: np.ndarray,
    gathered: np.ndarray,
    rows: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Write the histogram of these rows."""
    for slot in range(len(histogram)):
        histogram[slot] = 0
    codes, blocked = data.codes, len(columns) // 4 * 4
    for at in range(0, blocked, 4):  # so that no addition waits for the one before
        a, b = codes[columns[at]], codes[columns[at + 1]]
        c, d = codes[columns[at + 2]], codes[columns[at + 3]]
        from_a, from_b = starts[at] * STRIDE + offset, starts[at + 1] * STRIDE + offset
        from_c, from_d = starts[at + 2] * STRIDE + offset, starts[at + 3] * STRIDE + offset
        for place in range(len(rows)):
            row, both = rows[place], gathered[place]
            histogram[_find_bin(a[row], from_a)] += both
            histogram[_find_bin(b[row], from_b)] += both
            histogram[_find_bin(c[row], from_c)] += both
            histogram[_find_bin(d[row], from_d)] += both
    for at in range(blocked, len(columns)):
        a, from_a = codes[columns[at]], starts[at] * STRIDE + offset
        for place in range(len(rows)):
            histogram[_find_bin(a[rows[place]], from_a)] += gathered[place]

    for at in range(len(columns)):
        kind, size = data.kinds[columns[at]], np.uint64(data.sizes[columns[at]])
        first, total = np.uint64(starts[at]), 0
        if kind <= WITH_MISSING:
            for slot in range(first, first + size):
                histogram[slot] = total = total + histogram[slot]
        if kind == WITH_MISSING:
            missing = histogram[first]
            for slot in range(first, first + size):
                histogram[slot + size] = histogram[slot] - missing
