"""Kernel rows for the solver: built on first use, and kept where building them is dear."""

from typing import Any, NamedTuple

import numpy as np

from dmckp.compiling import compiled
from dmckp.kernels.gram import DENSE, LOOKUP, Gram, add_scaled, fill_row


class Rows(NamedTuple):
    """Whole rows of K + ridge·I."""

    gram: Gram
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


@compiled
def new_rows(gram: Gram, ridge: float, diagonal: np.ndarray, memory: np.ndarray) -> Rows:
    n = len(diagonal)
    slots = min(n, len(memory) // n)
    cache = memory[: slots * n].reshape(slots, n)
    return Rows(gram, ridge, diagonal + ridge, cache, np.full(n, -1), np.full(slots, -1), np.zeros(1, np.int64))


@compiled
def new_block(rows: Rows, members: np.ndarray, memory: np.ndarray) -> Block:
    size = len(members)
    matrix = memory[: size * size].reshape(size, size)
    return Block(members, rows.diagonal[members], matrix, np.zeros(size, np.bool_))


@compiled
def _whole_row(rows: Rows, i: int) -> np.ndarray:
    if rows.gram.kind == DENSE:
        return rows.gram.plane[i]
    if rows.slot_of[i] < 0:
        slot = rows.next_slot[0]
        rows.next_slot[0] = (slot + 1) % len(rows.row_in)
        if rows.row_in[slot] >= 0:
            rows.slot_of[rows.row_in[slot]] = -1
        rows.slot_of[i], rows.row_in[slot] = slot, i
        fill_row(rows.gram, i, 0, rows.cache[slot])
    return rows.cache[rows.slot_of[i]]


@compiled
def build_block_row(rows: Rows, block: Block, k: int) -> None:
    members, out = block.members, block.matrix[k]
    i: Any = np.int64(members[k])
    if len(members) == len(rows.diagonal):
        fill_row(rows.gram, i, 0, out)
    elif rows.gram.kind == LOOKUP:
        codes, table = rows.gram.codes[i], rows.gram.table
        for j in range(len(out)):
            out[j] = table[codes[members[j]]]
    else:
        row = _whole_row(rows, i)
        for j in range(len(out)):
            out[j] = row[members[j]]
    out[k] = block.diagonal[k]
    block.built[k] = True


@compiled
def add_row(rows: Rows, block: Block, i: int, scale: float, gradient: np.ndarray) -> None:
    """gradient += scale · (row i)."""
    if len(block.members) == len(gradient):  # the block is the whole matrix, and serves as the cache
        if not block.built[i]:
            build_block_row(rows, block, i)
        add_scaled(scale, block.matrix[i], gradient)
        return
    if rows.gram.kind == LOOKUP:  # a byte and a lookup cost less than eight bytes from memory
        codes, table = rows.gram.codes[i], rows.gram.table
        for j in range(len(gradient)):
            gradient[j] += scale * table[codes[j]]  # rounds as a stored plane does: both routes agree
    else:
        add_scaled(scale, _whole_row(rows, i), gradient)
    gradient[i] += scale * rows.ridge
