"""Tables, statistics, figures and the page, made from stored results alone."""

from pathlib import Path

from dmckp.experiments.results import Results


def update_report(results: Results, folder: Path) -> Path:
    """Write the report, unless it shows these very results: then matplotlib need not even be imported."""
    if results.is_reported(folder) and (folder / "report").is_dir():
        return folder / "report.html"
    from dmckp.report.page import write_report

    return write_report(results, folder)
