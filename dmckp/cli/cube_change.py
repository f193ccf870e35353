"""`dmckp cube build`, `import`, `expand`, `verify` and `rm`."""

import datetime
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dmckp.cli.options import WORKER_FLAGS, comma_list, kernels_flag, max_degree_flag, no_effect, runtime_flags
from dmckp.cli.reader_flags import lookup_flags
from dmckp.errors import DmckpError, InputError
from dmckp.runtime.console import say

if TYPE_CHECKING:
    from dmckp.catalogue.lookup import Lookup
    from dmckp.cube.build import CubePlan
    from dmckp.runtime.options import RuntimeOptions


@click.command()
@click.argument("data", metavar="DATASET | TABLE")
@kernels_flag
@max_degree_flag
@click.option("--scaling", metavar="NAME", help="Of numbers: none, unit, symmetric or standard.")
@runtime_flags
@lookup_flags
def build(data: str, kernels: str, runtime: "RuntimeOptions", lookup: "Lookup", **settings: Any) -> None:
    """Build the cube of a dataset, or of a table with --target. Prints its path."""
    from dmckp.cli.cube_data import cube_plan

    dataset = lookup.dataset(data)
    _build(cube_plan(dataset, kernels, settings, runtime), runtime.cube, dataset.name, runtime)


@click.command("import")
@click.argument("paths", metavar="FILE.npy...", nargs=-1, required=True)
@click.option("--name", metavar="NAME", help="What to call the cube. [default: the first file's name]")
@click.option("--names", callback=comma_list, metavar="A,B", help="One for each kernel. [default: the files' names]")
@click.option("--normalise", "--normalize", is_flag=True, help="Divide each kernel by √(k(x, x) k(z, z)).")
@click.option("--repair", is_flag=True, help="Take the nearest kernel in place of one that is not quite valid.")
@runtime_flags
def import_cube(
    paths: tuple[str, ...],
    name: str | None,
    names: list[str] | None,
    normalise: bool,
    repair: bool,
    runtime: "RuntimeOptions",
) -> None:
    """Check kernels, each (rows, rows) or (kernels, rows, rows), and store them as a cube. Prints its path."""
    from dmckp.cube.importing import import_kernels
    from dmckp.stack.sources import NormalisedSource
    from dmckp.views.matrix_kernels import checked_source

    no_effect("on an import, which stores every kernel in this process", *WORKER_FLAGS, "memory_limit", "cube")
    source = checked_source(list(paths), False, names, cache_bytes=0, repair=repair)
    source = NormalisedSource(source) if normalise else source
    click.echo(import_kernels(source, runtime.cache_url, name or Path(paths[0]).stem).url)


@click.command()
@click.argument("name")
@max_degree_flag
@runtime_flags
def expand(name: str, max_degree: int | None, runtime: "RuntimeOptions") -> None:
    """Store every plane of a compact cube; or, with --max-degree, derive a new cube. Prints its path."""
    from dmckp.cube import cache, upkeep
    from dmckp.cube.opening import finished_cube

    found = finished_cube(cache.find(runtime.cache_url, name).url)
    no_effect("without --max-degree", "cube", when=max_degree is None)
    mode = "full" if max_degree is None else runtime.cube
    _build(upkeep.expansion(found, runtime.cache_url, max_degree), mode, cache.label_of(found), runtime)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--repair", is_flag=True, help="Rebuild the tiles that are missing or damaged.")
@click.option("--data", metavar="DATA", help="The dataset or table to rebuild from, if the cube's own tiles fail.")
@runtime_flags
@lookup_flags
def verify(names: tuple[str, ...], repair: bool, data: str | None, runtime: "RuntimeOptions", lookup: "Lookup") -> None:
    """Check every tile of these cubes, or of all, against its checksum."""
    from dmckp.cli.cube_data import features_of
    from dmckp.cube import cache, upkeep, usage
    from dmckp.runtime.connect import open_pool

    cubes = [cache.find(runtime.cache_url, name) for name in names] or cache.cubes_in(runtime.cache_url)
    no_effect("on a cube that is only checked", "cube", *(() if repair else ("data", "target", "data_dir")))
    broken = 0
    with open_pool(runtime.sized_for(max((cube.size for cube in cubes), default=0)), say) as pool:
        for cube in cubes:
            if cache.state_of(cube) == "damaged":
                click.echo(f"{cache.key_of(cube)} ({cache.label_of(cube)}): its metadata is damaged; use `cube rm`")
                broken += 1
                continue
            usage.hold(cube, cube, counts_as_use=False)
            left = damaged = upkeep.damaged_tiles(cube, pool)
            if repair:
                left = upkeep.repair(cube, damaged, None)
                left = upkeep.repair(cube, left, features_of(cube, lookup, data)) if left else left
            listed = ", ".join(f"{array}{list(index)}" for array, index in left[:8]) + ", ..." * (len(left) > 8)
            state = f"{len(left)} damaged: {listed}" if left else "sound" if cube.is_finished else "unfinished"
            mended = f"; {len(damaged) - len(left)} rebuilt" if repair and damaged else ""
            click.echo(f"{cache.key_of(cube)} ({cache.label_of(cube)}): {state}{mended}")
            broken += bool(left)
    if broken and repair:
        raise DmckpError("Some tiles need the cube's data. Name it with --data, or import the kernels again.")
    if broken:
        raise DmckpError("Some tiles are damaged. Run this again with --repair.")


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--older-than", metavar="AGE", help="Remove those not used for so long, such as 30d or 12h.")
@click.option("--max-size", metavar="SIZE", help="Remove the longest unused until the rest fit, such as 20GB.")
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and stop.")
@runtime_flags
def rm(
    names: tuple[str, ...], older_than: str | None, max_size: str | None, dry_run: bool, runtime: "RuntimeOptions"
) -> None:
    """Remove cubes by name, by age or down to a total size. A cube in use is never removed."""
    from dmckp.cube import cache, upkeep
    from dmckp.runtime.options import parse_size

    no_effect("on removing", *WORKER_FLAGS, "memory_limit", "cube")
    if bool(names) == bool(older_than or max_size):
        raise InputError("Give either the cubes' names, or --older-than and --max-size.")
    cubes = list({cube.url: cube for cube in (cache.find(runtime.cache_url, name) for name in names)}.values())
    most_bytes = parse_size("--max-size", max_size) if max_size else None
    cubes = cubes or upkeep.surplus(cache.cubes_in(runtime.cache_url), _age(older_than), most_bytes)
    for cube in cubes:
        named = f"{cache.key_of(cube)} ({cache.label_of(cube)})"
        if not dry_run:
            upkeep.remove(cube)
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {named}.")
    if not cubes:
        say("There is nothing to remove.")


def _age(text: str | None) -> datetime.timedelta | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([smhdw])", text.strip())):
        raise InputError(f"--older-than {text!r} is no age. Write it like 90m, 12h, 30d or 2w.")
    unit = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[match[2]]
    return datetime.timedelta(**{unit: float(match[1])})


def _build(plan: "CubePlan", mode: str, source: str, runtime: "RuntimeOptions") -> None:
    from dmckp.experiments.estimates import require_disk
    from dmckp.runtime.connect import open_pool

    mode = mode if plan.arrays(mode) else "compact"  # a cube that is asked for is stored, however large
    require_disk(plan.bytes_to_write(mode), runtime.cache_url, mode)
    if job := plan.job(mode, source):
        with open_pool(runtime.sized_for(len(plan.features)), say) as pool:
            pool.run_all([job])
    click.echo(plan.cube.url)
