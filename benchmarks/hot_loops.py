"""The inner loops in entries a second, on one core, beside this machine's memory bandwidth and BLAS rate.

    python benchmarks/hot_loops.py

Each loop is also compiled afresh, and the widest registers that its packed arithmetic uses are read off its assembly.
"""

import re
import timeit
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from dmckp.kernels import RBF, Conjunctive, Features, Polynomial, dots, gram, lookup, polynomial, sums
from dmckp.solver import rows, smo

N, BLOCK = 4096, 512
_PACKED = re.compile(r"\bv(?:paddb|perm[it]2pd|f?n?m(?:add|sub)\d*pd|(?:add|mul|sub)p[sd]|pmaxs[dq])\s.*?%([xyz])mm")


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
    loops: dict[str, tuple[float, Callable[[], Any], Any]] = {
        "tile build, 8 ones of 32 bits": (
            small.size,
            lambda: dots.count_shared_bits(*bits[0]._ones, every[:512], bits[0]._words, small),
            dots._count_shared,
        ),
        "row build and add, table of 9": (
            N * N,
            lambda: sums.add_looked_up(v, short.table, short.codes, every, out),
            sums.add_looked_up,
        ),
        "row build and add, table of 61": (
            N * N,
            lambda: sums.add_looked_up(v, long.table, long.codes, every, out),
            sums.add_looked_up,
        ),
        "row build and add, 30 powers": (
            N * N,
            lambda: gram.multiply(v[None], horner),
            gram._horner,
        ),
        "row build and add, RBF": (N * N, lambda: gram.multiply(v[None], rbf), gram._multiply),
        "statistics pass, histogram": (N * N, lambda: many.forms(v, v, 8), lookup._histogram),
        "statistics pass, 30 powers": (N * N, lambda: powers.forms(v, v, 30), polynomial._power_sums),
        f"SMO step, {BLOCK} rows": (steps, stepping, smo.smo),
    }
    square = horner.plane[:2048, :2048].copy()
    print("| loop | 10⁹ entries a second | packed arithmetic |\n|---|---:|---|")
    for name, (entries, work, function) in loops.items():
        print(f"| {name} | {entries / seconds(work) / 1e9:.1f} | {registers(function)} |")
    print(f"Memory reads {horner.plane.nbytes / seconds(lambda: horner.plane @ v) / 1e9:.0f} GB/s.")
    print(f"BLAS multiplies at {2 * 2048**3 / seconds(lambda: square @ square) / 1e9:.0f} GFLOP/s.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
