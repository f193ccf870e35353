"""`dmckp report`."""

from pathlib import Path

import click

from dmckp.runtime.console import say


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
def report(folder: Path) -> None:
    """Remake DIR/report.html, its tables and its figures from the stored results, of a partial run too."""
    from dmckp.experiments.results import Results
    from dmckp.report.page import write_report
    from dmckp.report.terminal import print_summary

    results = Results.read(folder)
    print_summary(results)
    say(f"The report is {write_report(results, folder)}.")
