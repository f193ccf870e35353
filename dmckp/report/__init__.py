"""Tables, statistics, figures and the page, made from stored results alone."""

from pathlib import Path

from dmckp.experiments.results import Results


def update_report(results: Results, folder: Path) -> Path:
    """Write the report, unless it shows these very results: then matplotlib need not even be imported."""
    path = folder / "report.html"
    if path.is_file() and (folder / "report").is_dir():
        with path.open("rb") as page:
            if results.stamp.encode() in page.read(1024):
                return path
    from dmckp.report.page import write_report

    return write_report(results, folder)
