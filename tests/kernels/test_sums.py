"""The hand-vectorised loops, at every table size and around every vector length, against numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dmckp.kernels import Conjunctive, Disjunctive, Features, Tanimoto, sums
from dmckp.kernels.gram import DENSE, LOOKUP, POWERS, WeightedSum, diagonal_of, half_to_the, multiply
from dmckp.solver import rows


@pytest.mark.parametrize("size", [16, 32, 64, 65, 256])
@pytest.mark.parametrize("n", [1, 7, 8, 9, 63, 64, 65, 203])
def test_lookups_equal_numpy_and_round_as_stored_planes_do(size, n):
    random = np.random.default_rng(size + n)
    table, codes = random.normal(size=size), random.integers(size, size=(n, n), dtype=np.uint8)
    gram, matrix = WeightedSum(LOOKUP, codes=codes, table=table), table[codes]
    guarded = np.zeros(n + 8)
    sums.look_up(table, codes[0], guarded[:n])
    assert_array_equal(guarded, [*matrix[0], *[0] * 8])

    vectors = (random.normal(size=(3, n)) * (random.random((3, n)) < 0.7))[[0, 1, 1, 2]]
    for some in (vectors, vectors[:1]):
        assert_allclose(multiply(some, gram), some @ matrix, atol=1e-12)
        assert_array_equal(multiply(some, gram), multiply(some, WeightedSum(DENSE, matrix)))

    whole = rows.new_rows(gram, 0.0, diagonal_of(gram), np.empty(0))
    members = np.union1d(np.flatnonzero(random.random(n) < 0.4), [0]).astype(np.uint32)
    block = rows.new_block(whole, members, np.empty(n * n))
    for k in range(len(members)):
        rows.build_block_row(whole, block, k)
    assert_array_equal(block.matrix, matrix[np.ix_(members, members)])


@pytest.mark.parametrize("n", [1, 31, 32, 33, 64, 65, 203])
@pytest.mark.parametrize("degree", [0, 1, 30])
def test_a_polynomial_equals_numpys(n, degree):
    random = np.random.default_rng(n)
    cosines, coefficients = random.uniform(-1, 1, (3, n)), random.random(degree + 1)
    found = multiply(np.eye(3), WeightedSum(POWERS, cosines, table=coefficients))
    assert_allclose(found, np.polyval(coefficients[::-1], cosines), rtol=0, atol=1e-14)


def test_the_exponential_is_right_to_rounding():
    x = np.append(np.linspace(0, 60, 4001), [700.5, 999])
    assert_allclose([half_to_the(each) for each in x.tolist()], 0.5**x, rtol=1e-15)


@pytest.mark.parametrize(("down", "across"), [(1, 255), (255, 256), (257, 257), (600, 600)])
def test_shared_ones_are_counted_across_pieces_and_strips(down, across):
    random = np.random.default_rng(down)
    bits = (random.random((600, 21)) < 0.4).astype(int)
    left, right = random.permutation(600)[:down], random.permutation(600)[:across]
    assert_array_equal(Features.from_bits(bits).dot(left, right), bits[left] @ bits[right].T)


@pytest.mark.parametrize("family", [Conjunctive(5), Tanimoto(2), Disjunctive(3, width=6)], ids=lambda each: each.kind)
def test_a_table_of_triples_equals_the_entries_one_by_one(family):
    random = np.random.default_rng(0)
    features, every = Features.from_bits(random.random((80, 6)) < 0.5), np.arange(80)
    dot, a = features.dot(every, every), features.norms
    tile = family.tile(dot, a, a)
    planes = np.array([family.plane(r, dot.astype(float), a[:, None], a) for r in range(tile.count)])
    weights, v, matrix = random.random(tile.count), random.normal(size=80), random.normal(size=(80, 80))
    assert type(tile).__name__ == "_TripleTile"
    assert_allclose(tile.block(weights), np.tensordot(weights, planes, 1), atol=1e-13)
    assert_allclose(tile.forms(v, v, tile.count), planes @ v @ v, atol=1e-10)
    assert_allclose(tile.contract(matrix), (planes * matrix).sum(axis=(1, 2)), atol=1e-10)
