"""`dmckp status`."""

import sys
from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
def status(folder: Path) -> None:
    """Show how far a run is, and what has failed. The run may be going on elsewhere."""
    from dmckp.report.status import print_status

    sys.exit(0 if print_status(folder) else 1)
