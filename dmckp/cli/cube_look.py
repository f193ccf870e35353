"""`dmckp cube list`, `info` and `plot`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dmckp.cli.options import WORKER_FLAGS, comma_list, no_effect, runtime_flags
from dmckp.cli.reader_flags import lookup_flags
from dmckp.errors import InputError
from dmckp.runtime import console

if TYPE_CHECKING:
    from dmckp.catalogue.lookup import Lookup
    from dmckp.cube.store import Cube
    from dmckp.runtime.options import RuntimeOptions
    from dmckp.stack import KernelStack

_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_labels = click.option("--labels", metavar="DATA", help="A dataset's name, a .npy file, or a table with --target.")


@click.command("list")
@_as_json
@runtime_flags
def list_cubes(as_json: bool, runtime: "RuntimeOptions") -> None:
    """List the cubes in the cache."""
    from dmckp.cube import cache
    from dmckp.settings.base import to_json

    no_effect("on a list", *WORKER_FLAGS, "memory_limit", "cube")
    summaries = [cache.summary(each) for each in cache.cubes_in(runtime.cache_url)]
    if as_json:
        click.echo(to_json(summaries, indent=1))
    elif summaries:
        rows = [_shown(each) for each in summaries]
        columns = ["key", "source", "family", "shape", "size", "state", "last use"]
        console.print_table(columns, [[row[name] for name in columns] for row in rows], runtime.cache_url, left=3)
    else:
        console.say(f"There is no cube in {runtime.cache_url}.")


@click.command()
@click.argument("name")
@_labels
@click.option("--geometry", is_flag=True, help="With labels, also solve for each margin, radius and their ratio.")
@_as_json
@runtime_flags
@lookup_flags
def info(
    name: str, labels: str | None, geometry: bool, as_json: bool, runtime: "RuntimeOptions", lookup: "Lookup"
) -> None:
    """Describe a cube, and each kernel: its trace, its spectral ratio and, given labels, its alignment."""
    from dmckp.cube import cache, survey
    from dmckp.settings.base import to_json

    if geometry and not labels:
        raise InputError("--geometry needs the classes. Give --labels too.")
    no_effect("without --labels", "target", "data_dir", when=not labels)
    found = cache.find(runtime.cache_url, name)
    facts = cache.summary(found) | {key: found.attributes[key] for key in ("format_version", "fingerprint")}
    figures = []
    if found.is_finished:
        codes = lookup.labels(labels, found.size)[1] if labels else None
        with _stack(found, runtime) as stack:
            figures = survey.statistics(stack, codes, geometry)
    if as_json:  # which has no infinity
        figures = [{key: None if value == math.inf else value for key, value in row.items()} for row in figures]
        click.echo(to_json(facts | {"kernels": found.names, "statistics": figures}, indent=1))
        return
    for key, value in _shown(facts).items():
        click.echo(f"{key:<15}{value}")
    if figures:
        rows = [[kernel, *(f"{value:.6g}" for value in values)] for kernel, *values in map(dict.values, figures)]
        console.print_table([key.replace("_", " ") for key in figures[0]], rows, "Kernels")


@click.command()
@click.argument("name")
@click.option("--out", type=Path, metavar="FILE", help="A .png, .pdf or .svg file. [default: KEY.png]")
@click.option("--degrees", callback=comma_list, metavar="1,2,5", help="Which kernels. [default: up to eight]")
@click.option("--pixels", type=click.IntRange(2, 2000), default=300, metavar="N", help="Each map's side at most.")
@_labels
@runtime_flags
@lookup_flags
def plot(
    name: str,
    out: Path | None,
    degrees: list[str] | None,
    pixels: int,
    labels: str | None,
    runtime: "RuntimeOptions",
    lookup: "Lookup",
) -> None:
    """Draw a heat map for each degree. Given labels, the rows are ordered by class."""
    from dmckp.cube import cache
    from dmckp.report import heat_maps

    no_effect("without --labels", "target", "data_dir", when=not labels)
    found = cache.find(runtime.cache_url, name)
    out = out or Path(f"{cache.key_of(found)}.png")
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"Cannot draw to {out}. Let --out end in .png, .pdf or .svg.")
    kernels = heat_maps.chosen_kernels(degrees, len(found.names))
    classes, codes = lookup.labels(labels, found.size) if labels else ([], None)
    with _stack(found, runtime) as stack:
        heat_maps.draw(stack.select(kernels), classes, codes, pixels, cache.label_of(found), out)
    console.say(f"Wrote {out}.")


@contextmanager
def _stack(cube: "Cube", runtime: "RuntimeOptions") -> Iterator["KernelStack"]:
    from dmckp.cube.opening import finished_cube
    from dmckp.cube.sources import stored_source
    from dmckp.runtime.connect import open_pool
    from dmckp.stack import KernelStack

    no_effect("on a cube that is only read", "cube")
    held = finished_cube(cube.url)
    with open_pool(runtime.sized_for(cube.size), console.say) as pool:
        yield KernelStack([stored_source(held, pool.resources.for_tile_cache)], resources=pool.resources)


def _shown(summary: dict[str, Any]) -> dict[str, Any]:
    from rich.filesize import decimal

    shown = {"size" if key == "bytes" else key.replace("_", " "): value for key, value in summary.items()}
    return shown | {
        "shape": " × ".join(map(str, summary["shape"])),
        "size": decimal(summary["bytes"]),
        "last use": "in use" if summary["used_by"] else summary["last_use"][:16].replace("T", " ") + " UTC",
        "used by": ", ".join(summary["used_by"]) or "-",
    }
