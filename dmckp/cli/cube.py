"""`dmckp cube`."""

import click

from dmckp.cli.cube_change import build, expand, import_cube, rm, verify
from dmckp.cli.cube_look import info, list_cubes, plot


@click.group(commands=[list_cubes, info, plot, verify, build, import_cube, expand, rm])
def cube() -> None:
    """Look at the cached cubes of kernels, and make, mend and remove them.

    A cube is named by its source, the start of its key, or its path.
    """
