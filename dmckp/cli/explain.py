"""`dmckp explain`."""

import sys
from pathlib import Path
from typing import Any

import click

from dmckp import console
from dmckp.cli import options
from dmckp.cli.reader_flags import READING, reader_flags, verbatim_flag


@click.command()
@click.argument("model", type=Path)
@click.argument("table", type=Path, required=False)
@click.option("--row", type=click.IntRange(min=1), metavar="N", help="Explain this row of TABLE, counted from 1.")
@click.option("--top", type=click.IntRange(min=1), default=20, metavar="N", help="How many rules. [default: 20]")
@click.option("--degree", type=int, metavar="N", help="Only rules of so many conditions.")
@click.option("--class", "label", metavar="LABEL", help="Only rules that speak for this class.")
@click.option("--max-nodes", type=int, default=100_000, metavar="N", help="Bound on the search. [default: 100000]")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@options.plugin_flag
@verbatim_flag
@options.always_offline_flag
@reader_flags
def explain(
    model: Path, table: Path | None, row: int | None, as_csv: bool, verbatim: bool, reading: Any, **wanted: Any
) -> None:
    """Print the heaviest AND-rules of a conjunctive model, or those behind one row's prediction."""
    from dmckp.cli.applying import explain_file
    from dmckp.spreadsheet import to_csv

    options.no_effect("without a table", *READING, when=not table)
    options.no_effect("without --csv", "verbatim", when=not as_csv)
    rules, remarks = explain_file(model, table, row, reading, wanted)
    if as_csv:
        sys.stdout.buffer.write(to_csv(rules, verbatim).encode())
    else:
        rows = [
            [rule, label, against, f"{weight:+.4g}", f"{coverage:.1%}", f"{precision:.1%}"]
            for rule, _, weight, label, against, coverage, precision in rules.itertuples(index=False)
        ]
        console.print_table(["rule", "for", "against", "weight", "coverage", "precision"], rows, left=3)
    for remark in remarks:
        console.say(remark)
