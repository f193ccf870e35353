"""What people see while they wait. Messages go to standard error; only results go to standard output."""

import datetime
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

_LOG_SECONDS = 20  # between progress lines, where there is no terminal to draw a bar on


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(name: str, seconds: float, cells: int) -> Iterator[Callable[[float, int], None]]:
    """Yields a function to call with the estimated seconds, and the cells, that were just finished."""
    from rich import progress as bars
    from rich.console import Console

    start = logged = time.monotonic()
    done_seconds, done_cells = 0.0, 0
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with nullcontext() if bar.disable else bar:  # in older releases of rich, even a disabled bar ends with a blank line
        task = bar.add_task(name, total=seconds)

        def advance(more_seconds: float, more_cells: int) -> None:
            nonlocal done_seconds, done_cells, logged
            done_seconds, done_cells, now = done_seconds + more_seconds, done_cells + more_cells, time.monotonic()
            line = f"{name}: {done_cells:,}/{cells:,} cells"
            if done_seconds:
                left = (now - start) * max(seconds / done_seconds - 1, 0)
                line += f", about {datetime.timedelta(seconds=round(left))} left"
            bar.update(task, completed=done_seconds, description=line)
            if bar.disable and now - logged > _LOG_SECONDS:
                say(line)
                logged = now

        yield advance


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], title: str | None = None, left: int = 1
) -> None:
    """A table whose first `left` columns are aligned left. No figure is cut to fit, and text is never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for k, name in enumerate(header):
        table.add_column(Text(name), justify="left" if k < left else "right")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(str(cell)) for cell in row))
    console = Console(width=10_000)
    if title:
        console.print(Text(f"\n{title}", "bold"))
    console.print(table)
