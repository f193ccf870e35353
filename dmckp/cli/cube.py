"""`dmckp cube`."""

import json
from pathlib import Path
from typing import Any

import click

from dmckp import console
from dmckp.cli.options import comma_list, runtime_flags

_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def cube() -> None:
    """Look at the cached cubes of kernels, and import your own."""


@cube.command("list")
@_as_json
@runtime_flags
def list_cubes(as_json: bool, runtime: Any) -> None:
    """List the cubes in the cache."""
    from dmckp.cube import cache

    summaries = [cache.summary(each) for each in cache.cubes_in(runtime.cache_url)]
    if as_json:
        click.echo(json.dumps(summaries, indent=1))
    elif summaries:
        rows = [_shown(each) for each in summaries]
        columns = ["key", "source", "family", "shape", "size", "state"]
        console.print_table(columns, [[row[name] for name in columns] for row in rows], runtime.cache_url, left=3)
    else:
        console.say(f"There is no cube in {runtime.cache_url}.")


@cube.command()
@click.argument("name")
@_as_json
@runtime_flags
def info(name: str, as_json: bool, runtime: Any) -> None:
    """Describe one cube, given by its key, its source's name or its path."""
    from dmckp.cube import cache

    found = cache.find(runtime.cache_url, name)
    facts = cache.summary(found) | {key: found.attributes[key] for key in ("format_version", "fingerprint", "kernels")}
    if as_json:
        click.echo(json.dumps(facts, indent=1))
        return
    for key, value in (_shown(facts) | {"kernels": ", ".join(found.names)}).items():
        click.echo(f"{key.replace('_', ' '):<15}{value}")


@cube.command("import")
@click.argument("paths", metavar="FILE.npy...", nargs=-1, required=True)
@click.option("--name", metavar="NAME", help="What to call the cube. [default: the first file's name]")
@click.option("--names", callback=comma_list, metavar="A,B", help="One for each kernel. [default: the files' names]")
@click.option("--normalise", "--normalize", is_flag=True, help="Divide each kernel by √(k(x, x) k(z, z)).")
@runtime_flags
def import_cube(
    paths: tuple[str, ...], name: str | None, names: list[str] | None, normalise: bool, runtime: Any
) -> None:
    """Check kernels, each (rows, rows) or (kernels, rows, rows), and store them as a cube. Prints its path."""
    from dmckp.cube.importing import import_kernels
    from dmckp.models.precomputed import checked_source
    from dmckp.stack.sources import NormalisedSource

    source = checked_source(list(paths), False, names, cache_bytes=0)
    source = NormalisedSource(source) if normalise else source
    click.echo(import_kernels(source, runtime.cache_url, name or Path(paths[0]).stem).url)


def _shown(summary: dict[str, Any]) -> dict[str, Any]:
    from rich.filesize import decimal

    shown: dict[str, Any] = summary | {"shape": " × ".join(map(str, summary["shape"]))}
    return {
        "size" if key == "bytes" else key: decimal(value) if key == "bytes" else value for key, value in shown.items()
    }
