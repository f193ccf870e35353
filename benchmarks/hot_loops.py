"""The inner loops in entries a second, on one core, beside this machine's memory bandwidth and BLAS rate.

    python benchmarks/hot_loops.py

Each loop is also compiled afresh, and the widest registers that its packed arithmetic uses are read off its assembly.
"""

import re
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from dmckp.kernels import RBF, Conjunctive, Features, Polynomial, dots, gram, lookup, polynomial, sums
from dmckp.solver import rows, smo

N, BLOCK = 4096, 512
_PACKED = re.compile(r"\bv(?:paddb|perm[it]2pd|f?n?m(?:add|sub)\d*pd|(?:add|mul|sub)p[sd]|pmaxs[dq])\s.*?%([xyz])mm")


class Loop(NamedTuple):
    name: str
    entries: float
    size: int  # the matrix's bytes that are read or written for each
    flops: int  # for each; a fused multiply-add is two
    work: Callable[[], Any]
    function: Any


def seconds(work: Callable[[], Any]) -> float:
    return min(timeit.repeat(work, number=1, repeat=7))


def registers(function: Any) -> str:
    """Cached code cannot be inspected."""
    fresh = numba.njit(**{key: value for key, value in function.targetoptions.items() if key != "nopython"})(
        function.py_func
    )
    fresh.compile(function.signatures[0])
    widths = {"x": 128, "y": 256, "z": 512}
    found = [widths[letter] for letter in _PACKED.findall(fresh.inspect_asm(fresh.signatures[0]))]
    return f"{max(found)} bits" if found else "scalar"


def smo_steps(matrix: gram.WeightedSum, y: np.ndarray) -> tuple[float, Callable[[], Any]]:
    whole = rows.new_rows(matrix, 0.0, gram.diagonal_of(matrix), np.empty(0))
    block = rows.new_block(whole, np.arange(BLOCK, dtype=np.uint32), np.empty(BLOCK**2))
    bounds = np.minimum(y, 0) * 100, np.maximum(y, 0) * 100

    def work() -> int:
        return smo.smo(whole, block, np.zeros(BLOCK), -y, *bounds, 1e-9, 1e-15, 2000)

    return work() * BLOCK, work


def main() -> None:
    random, every = np.random.default_rng(0), np.arange(N)
    v, out, small = random.normal(size=N), np.zeros(N), np.empty((512, N), np.uint8)
    bits = [Features.from_bits(np.eye(4)[random.integers(4, size=(N, m))].reshape(N, -1)) for m in (8, 60)]
    few, many = (Conjunctive(8).tile(each.dot(every, every), each.norms, each.norms) for each in bits)
    reals = Features.from_reals(random.normal(size=(N, 16)), normalise=True)
    powers, gaussian = (
        each.tile(reals.dot(every, every), reals.norms, reals.norms) for each in (Polynomial(30), RBF([1]))
    )
    short, long, horner, rbf = (tile.gram(np.ones(tile.count)) for tile in (few, many, powers, gaussian))
    steps, stepping = smo_steps(long, np.sign(v[:BLOCK]))
    gram._horner(horner.table, v, out)  # a function that only compiled code has called shows no signature
    gram._gaussians(rbf.table, v, 1.0, v, out)
    sums.add_looked_up(v, short.table, short.codes, every, out)

    def build() -> None:
        dots.count_shared_bits(*bits[0]._ones, every[:512], bits[0]._words, small)

    def adding(matrix: gram.WeightedSum) -> Callable[[], Any]:
        return lambda: gram.multiply(v[None], matrix)

    loops = [
        Loop("tile build, 8 ones of 32 bits", small.size, 1, 0, build, dots._count_shared),
        Loop("row build and add, table of 9", N * N, 1, 2, adding(short), sums.add_looked_up),
        Loop("row build and add, table of 61", N * N, 1, 2, adding(long), sums.add_looked_up),
        Loop("row build and add, 30 powers", N * N, 8, 62, adding(horner), gram._horner),
        Loop("row build and add, RBF", N * N, 8, 39, adding(rbf), gram._gaussians),
        Loop("statistics pass, histogram", N * N / 2, 1, 1, lambda: many.forms(v, v, 8), lookup._histogram),
        Loop("statistics pass, 30 powers", N * N / 2, 8, 64, lambda: powers.forms(v, v, 30), polynomial._power_sums),
        Loop(f"SMO step, {BLOCK} rows", steps, 16, 11, stepping, smo.smo),
    ]
    square = horner.plane[:2048, :2048].copy()
    memory = horner.plane.nbytes / seconds(lambda: horner.plane @ v)
    blas = 2 * 2048**3 / seconds(lambda: square @ square)
    print(f"Memory reads {memory / 1e9:.0f} GB/s, and BLAS multiplies at {blas / 1e9:.0f} GFLOP/s.")
    print("| loop | 10⁹ entries a second | bytes | of memory's rate | operations | of BLAS's rate | registers |")
    for loop in loops:
        rate = loop.entries / seconds(loop.work)
        shares = f"{loop.size} | {rate * loop.size / memory:.0%} | {loop.flops} | {rate * loop.flops / blas:.0%}"
        print(f"| {loop.name} | {rate / 1e9:.1f} | {shares} | {registers(loop.function)} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
