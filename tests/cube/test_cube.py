import gc
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dmckp import Conjunctive, InputError, open_cube
from dmckp.cube import build, combined
from dmckp.cube.build import CubePlan
from dmckp.cube.sources import DotSource, GramSource
from dmckp.cube.store import Cube, DamagedTile
from dmckp.kernels import Features
from dmckp.runtime.jobs import Pool
from dmckp.solver import hard_margin, svm
from dmckp.stack import KernelStack, Resources
from dmckp.stack.rounds import Rounds
from tests import oracles
from tests.samples import DEGREES, KINDS, sample

N, SIDE, PAIRS = 37, 16, 6  # three tiles a side, the last of them short


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(build, "TILE", SIDE)


def complete(plan, mode):
    """The number of tiles that had to be built."""
    job = plan.job(mode, "sample")
    return Pool(Resources()).run_all([job])[0] if job else 0


def built(folder, mode, kind="uneven"):
    data = sample(kind, N)
    plan = CubePlan.in_cache(str(folder), data.family, data.features)
    complete(plan, mode)
    return plan, data.planes


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "bit flipped": flip_a_bit,
}


@pytest.mark.parametrize("kind", KINDS)
def test_full_and_compact_cubes_open_as_the_same_kernels(tmp_path, kind):
    (full, planes), (compact, _) = built(tmp_path / "a", "full", kind), built(tmp_path / "b", "compact", kind)
    stored, derived = open_cube(full.cube.url), open_cube(Path(compact.cube.url))
    assert full.cube.has("gram") and not compact.cube.has("gram")
    assert derived.dims == ("degree", "i", "j") and derived.chunks[1] == (16, 16, 5)
    assert list(derived.kernel.values) == full.family.names
    assert_allclose(stored.values, planes, atol=1e-13)
    assert_allclose(derived.values, planes, atol=1e-13)


def test_plain_xarray_opens_a_cube(tmp_path):
    plan, planes = built(tmp_path, "full")
    script = (
        "import sys, numpy, xarray\n"
        "cube = xarray.open_zarr(sys.argv[1], consolidated=False)\n"
        "numpy.savez(sys.argv[2], second=cube['gram'].sel(degree=2), dot=cube['dot'], norm=cube['norm'])\n"
        "print(cube['gram'].dims, cube['kernel'].values[1], 'dmckp' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, plan.cube.url, tmp_path / "read"], text=True)
    assert printed.strip() == "('degree', 'i', 'j') degree 2 False"
    bits = plan.features.matrix.toarray()
    with np.load(tmp_path / "read.npz") as read:
        assert_allclose(read["second"], planes[1], atol=1e-13)
        assert_array_equal(read["dot"], bits @ bits.T)
        assert_array_equal(read["norm"], bits.sum(axis=1))


def test_each_symmetric_pair_is_built_once_and_then_reused(tmp_path):
    def plan():
        return CubePlan.in_cache(str(tmp_path), *sample("one-hot", N)[:2])

    counts = [complete(plan(), mode) for mode in ("compact", "compact", "full", "full", "auto")]
    assert counts == [PAIRS, 0, DEGREES * PAIRS, 0, 0]


def test_the_key_follows_the_rows_and_the_kernels_alone(tmp_path):
    def url(family, bits):
        return CubePlan.in_cache(str(tmp_path), family, Features.from_bits(bits)).cube.url

    bits = oracles.uneven_rows(N)
    other = bits.copy()
    other[-1, -1] = 1 - other[-1, -1]
    assert url(Conjunctive(3), bits) == url(Conjunctive(3, identity=False), bits.astype(bool))
    assert len({url(Conjunctive(3), bits), url(Conjunctive(4), bits), url(Conjunctive(3), other)}) == 3


def test_an_interrupted_build_is_refused_and_then_finished(tmp_path):
    data = sample("rbf", N)
    plan = CubePlan.in_cache(str(tmp_path), data.family, data.features)
    written = plan.job("full", "sample").parts[1](plan, Resources())
    with pytest.raises(InputError, match="unfinished"):
        open_cube(plan.cube.url)
    assert complete(plan, "full") == (DEGREES + 1) * PAIRS - written < (DEGREES + 1) * PAIRS
    assert_allclose(open_cube(plan.cube.url).values, data.planes, atol=1e-13)


def test_tiles_of_zeros_are_not_taken_for_missing(tmp_path):
    plan = CubePlan.in_cache(str(tmp_path), Conjunctive(1), Features.from_bits(np.eye(N)))
    complete(plan, "compact")
    assert_array_equal(open_cube(plan.cube.url).values[0], np.eye(N))


@pytest.mark.parametrize(("mode", "tile"), [("compact", "dot/c/0/2"), ("full", "gram/c/1/2/1")])
def test_a_damaged_tile_raises_when_opened_and_is_rebuilt_by_a_fit(tmp_path, mode, tile):
    plan, planes = built(tmp_path, mode, "polynomial")
    path = Path(plan.cube.url, tile)
    sound = path.read_bytes()
    cube, family = plan.cube, plan.family
    source = GramSource(cube, plan) if mode == "full" else DotSource(cube, family, 0, plan)
    for name, damage in DAMAGE.items():
        damage(path)
        with pytest.raises(DamagedTile, match="missing or damaged"):
            open_cube(plan.cube.url).sel(degree=2).compute()
        assert_allclose(KernelStack([source]).block(np.eye(DEGREES)[1]), planes[1], atol=1e-13, err_msg=name)
        assert path.read_bytes() == sound, name
        damage(path)  # and by a run whose fits would not read it
        assert Pool(Resources()).run_all([plan.job(mode, "test", mend=True)]) == [1]
        assert path.read_bytes() == sound, name


def test_stored_planes_need_no_features_but_cannot_be_rebuilt_without(tmp_path):
    plan, planes = built(tmp_path, "full")
    stack = KernelStack([GramSource(Cube(plan.cube.url))])
    assert_allclose(stack.diagonals(), planes.diagonal(axis1=1, axis2=2), atol=1e-13)
    Path(plan.cube.url, "gram/c/0/1/0").unlink()
    with pytest.raises(DamagedTile):
        stack.block(np.ones(DEGREES))


def test_what_is_no_cube_or_too_new_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a cube"):
        open_cube(tmp_path)
    path = Path(built(tmp_path, "compact")[0].cube.url, "zarr.json")
    group = json.loads(path.read_text())
    group["attributes"]["format_version"] += 1
    path.write_text(json.dumps(group))
    with pytest.raises(InputError, match="Upgrade dmckp"):
        open_cube(path.parent)


def test_stored_planes_are_multiplied_and_solved_on_tile_by_tile(tmp_path):
    plan, planes = built(tmp_path, "full")
    stack = KernelStack([GramSource(Cube(plan.cube.url))], True, Resources(memory=4000))
    random, weights = np.random.default_rng(0), np.linspace(1, 2, DEGREES + 1)
    matrix = np.tensordot(weights[:-1], planes, 1) + weights[-1] * np.eye(N)
    for rows in (np.arange(N), random.permutation(N)[:-3]):
        part, own, vectors = stack.restrict(rows), matrix[np.ix_(rows, rows)], random.normal(size=(2, len(rows)))
        assert not part.is_resident
        assert_allclose(part.product(weights, vectors), vectors @ own, atol=1e-11)
        y = np.sign(vectors[0])
        assert hard_margin(part.combined(weights), y).squared == pytest.approx(oracles.margin_squared(own, y), rel=1e-3)


@pytest.mark.parametrize("is_writable", [True, False])
def test_stored_planes_are_summed_once_and_solved_on_what_can_move(tmp_path, monkeypatch, is_writable):
    monkeypatch.setattr(combined, "TILE", 64)
    monkeypatch.setattr(build, "TILE", 64)
    data, reads, weights = sample("rbf", 200), [], np.array([0.4, 0.3, 0.0, 0.2, 0.1])
    complete(plan := CubePlan.in_cache(str(tmp_path), data.family, data.features), "full")
    if not is_writable:
        (tmp_path / "parcels").touch()
    read_tile, within = Cube.read_tile, Rounds.within
    monkeypatch.setattr(Cube, "read_tile", lambda *given: reads.append("tile") or read_tile(*given))
    monkeypatch.setattr(Rounds, "within", lambda *given: reads.append("part") or within(*given))
    stack = KernelStack([GramSource(plan.cube, plan)], False, Resources(memory=60_000))
    (v,) = svm(stack.combined(weights), data.y, np.array([10.0])).coefficients
    assert oracles.svm_violation(oracles.mix(weights, data.planes), data.y, 10.0, v) <= 1e-3
    assert "part" in reads and (reads.count("tile") == 4 * 10) == is_writable  # four planes of ten lower tiles
    gc.collect()
    assert not list(tmp_path.glob("parcels/*"))
