"""Kernel rows for the solver: built on first use, and kept where building them is dear."""

from typing import Any, NamedTuple

import numpy as np

from dmckp.jit.compiler import compiled, compiled_leaf
from dmckp.jit.interrupts import heed_signals
from dmckp.kernels.gram import DENSE, LOOKUP, WeightedSum, fill_row
from dmckp.kernels.sums import add_looked_up, add_rows, add_scaled, look_up
from dmckp.kernels.vectors import compress


class Rows(NamedTuple):
    """Whole rows of K + ridge·I."""

    gram: WeightedSum
    ridge: float
    diagonal: np.ndarray  # with the ridge
    cache: np.ndarray  # (slots, n)
    slot_of: np.ndarray  # for each row, its slot or −1
    row_in: np.ndarray  # for each slot, its row or −1
    next_slot: np.ndarray  # one number; the oldest row makes room


class Block(NamedTuple):
    """The same matrix on a working set."""

    members: np.ndarray
    diagonal: np.ndarray
    matrix: np.ndarray
    built: np.ndarray
    is_member: np.ndarray  # for each row
    codes: np.ndarray  # room for one row of them
    scratch: np.ndarray  # room for two vectors


@compiled
def new_rows(gram: WeightedSum, ridge: float, diagonal: np.ndarray, memory: np.ndarray) -> Rows:
    n = len(diagonal)
    slots = min(n, len(memory) // n)
    cache = memory[: slots * n].reshape(slots, n)
    return Rows(gram, ridge, diagonal + ridge, cache, np.full(n, -1), np.full(slots, -1), np.zeros(1, np.int64))


@compiled
def new_block(rows: Rows, members: np.ndarray, memory: np.ndarray) -> Block:
    size = len(members)
    matrix = memory[: size * size].reshape(size, size)
    is_member, codes = np.zeros(len(rows.diagonal), np.bool_), np.empty(size + 64, np.uint8)
    scratch = np.empty((2, size + 1))
    for i in members:
        is_member[i] = True
    return Block(members, rows.diagonal[members], matrix, np.zeros(size, np.bool_), is_member, codes, scratch)


@compiled_leaf
def _cached(rows: Rows, i: int) -> int:
    """The slot of a whole row, which is built if need be."""
    if rows.slot_of[i] < 0:
        slot = rows.next_slot[0]
        rows.next_slot[0] = (slot + 1) % len(rows.row_in)
        if rows.row_in[slot] >= 0:
            rows.slot_of[rows.row_in[slot]] = -1
        rows.slot_of[i], rows.row_in[slot] = slot, i
        fill_row(rows.gram, i, 0, rows.cache[slot])
    return rows.slot_of[i]


@compiled_leaf
def build_block_row(rows: Rows, block: Block, k: int) -> None:
    members, out = block.members, block.matrix[k]
    i: Any = np.int64(members[k])
    if len(members) == len(rows.diagonal):
        fill_row(rows.gram, i, 0, out)
    elif rows.gram.kind == LOOKUP:
        codes, own = rows.gram.codes[i], block.codes
        done = compress(codes, block.is_member, own)
        look_up(rows.gram.table, own, out[:done])
        for j in range(done, np.uint64(len(out))):
            out[j] = rows.gram.table[codes[members[j]]]
    else:
        row = rows.gram.plane[i] if rows.gram.kind == DENSE else rows.cache[_cached(rows, i)]
        for j in range(len(out)):
            out[j] = row[members[j]]
    out[k] = block.diagonal[k]
    block.built[k] = True


@compiled
def move(rows: Rows, whole: Block, v: np.ndarray, g: np.ndarray, members: np.ndarray, targets: np.ndarray) -> None:
    """Set v[members] to the targets, and keep the gradient g true."""
    moved: Any = np.empty(len(members), np.int64)
    changes, count = np.empty(len(members)), 0
    for k, i in enumerate(members):
        moved[count], changes[count] = i, targets[k] - v[i]
        count += targets[k] != v[i]
        v[i] = targets[k]
    moved = moved[:count]
    if len(whole.members):  # the block is the whole matrix, ridge and all, and serves as the cache
        for i in moved:
            if not whole.built[i]:
                build_block_row(rows, whole, i)
        add_rows(changes, whole.matrix, moved, g)
        return
    if rows.gram.kind == LOOKUP:  # a byte and a lookup cost less than eight bytes from memory
        add_looked_up(changes, rows.gram.table, rows.gram.codes, moved, g)
    elif rows.gram.kind == DENSE:
        add_rows(changes, rows.gram.plane, moved, g)
    elif len(rows.cache) == len(v):  # no row is ever evicted
        for k, i in enumerate(moved):
            heed_signals(k * len(v), len(v))
            _cached(rows, i)
        add_rows(changes, rows.cache, rows.slot_of[moved], g)
    else:
        for k, i in enumerate(moved):
            heed_signals(k * len(v), len(v))
            add_scaled(changes[k], rows.cache[_cached(rows, i)], g)
    for k, i in enumerate(moved):
        g[i] += changes[k] * rows.ridge
