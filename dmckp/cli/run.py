"""`dmckp run`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from dmckp.cli.options import comma_list, runtime_flags


@click.command()
@click.argument("what", metavar="SUITE | EXPERIMENT.toml")
@click.option("--out", type=Path, metavar="DIR", help="Where results go. [default: results/NAME]")
@click.option("--datasets", callback=comma_list, metavar="A,B", help="Only these datasets.")
@click.option("--methods", callback=comma_list, metavar="A,B", help="Only these methods.")
@click.option("--splits", type=click.IntRange(min=1), metavar="N", help="How many splits, or outer folds, to run.")
@click.option("--seed", type=int, metavar="N", help="Seed of the splits. [default: 0]")
@click.option("--metric", metavar="NAME", help="auc, accuracy, balanced_accuracy or f1.")
@click.option("--solver", type=click.Choice(["compiled", "cvxopt"]), help="cvxopt is the slow reference.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and stop.")
@runtime_flags
@click.option("--data-dir", type=Path, metavar="DIR", help="Datasets on disk; or set DMCKP_DATA.")
@click.option("--offline", is_flag=True, help="Download nothing.")
def run(
    what: str,
    out: Path | None,
    dry_run: bool,
    runtime: Any,
    data_dir: Path | None,
    offline: bool,
    **choices: Any,
) -> None:
    """Compare methods on datasets. The suites are quick, conjunctive and multiclass.

    The same command resumes an interrupted run.
    """
    from dmckp.data import catalogue
    from dmckp.experiments import experiment, runner
    from dmckp.experiments.plan import make_plan
    from dmckp.report.terminal import print_summary

    declared = experiment.load(what).narrowed(**choices)
    declared.check_datasets()
    plan = make_plan(declared, runtime, partial(catalogue.load, data_dir=data_dir, offline=offline))
    if dry_run:
        click.echo("\n".join([plan.outline(), *(f"Skipped: {reason}" for reason in plan.skipped.values())]))
        return
    results = runner.run(plan, out or Path("results") / declared.name)
    print_summary(results)
    sys.exit(1 if plan.skipped or results.manifest["failures"] else 0)
