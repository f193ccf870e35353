"""`dmckp compare`."""

from pathlib import Path

import click

from dmckp.runtime.console import say


@click.command()
@click.argument("folders", metavar="DIR DIR [DIR]...", type=Path, nargs=-1)
@click.option("--out", type=Path, metavar="DIR", help="Where the report goes. [default: results/A-vs-B]")
def compare(folders: tuple[Path, ...], out: Path | None) -> None:
    """Make one report of several runs, which it leaves as they are.

    Methods are tested against each other where they had the same data and the same test rows.
    """
    from dmckp.report import comparing
    from dmckp.report.merging import merge
    from dmckp.report.terminal import print_summary

    runs = comparing.read_runs(list(folders))
    out = out or comparing.default_folder(list(runs))
    comparing.check_folder(out, list(folders))
    merged = merge(runs)
    page = comparing.write_comparison(merged, out)
    print_summary(merged)
    say(f"The report is {page}.")
