"""A study in one table: each method's score or rank, its log loss and its time."""

import pandas as pd

from dmckp.report import resampled
from dmckp.report.ranking import Standing, average_ranks
from dmckp.report.scores import Section
from dmckp.report.tables import Entry, Table, difference, least_in_bold
from dmckp.report.wording import counted, listed, metric_name, number, shown

Columns = dict[str, dict[str, Entry]]  # by heading, then by method


def summary(section: Section) -> Table | None:
    """The best method first. None where no methods can be set side by side."""
    standing = section.standing
    if standing.rows.empty or standing.ranks.empty:
        return None
    title, columns = _on_one(standing) if len(standing.means) == 1 else _on_many(standing)
    losses = standing.mean_of("log_loss").loc[standing.ranked.index]
    if losses.notna().any(axis=None) and (len(losses) > 1 or standing.metrics != ["log_loss"]):
        columns["mean log loss" if len(losses) > 1 else "log loss"] = _over(losses.mean(), losses.count(), ".3f")
    columns["seconds"] = _over(standing.seconds, standing.means.loc[standing.ranked.index].count(), ",.2f")
    methods = [*standing.ranks.index, *standing.means.columns.drop(standing.ranks.index)]
    rows = [[Entry(name), *(each.get(name, Entry("")) for each in columns.values())] for name in methods]
    return Table(f"{section.name}summary", title, ["method", *columns], rows)


def _on_one(standing: Standing) -> tuple[str, Columns]:
    ((dataset, metric),), means, ranks = standing.means.index, standing.means.iloc[0], standing.ranks
    least, title = means.abs().min(), f"Summary of {dataset}"
    scores = {name: Entry(number(means[name], metric, least), rank == ranks.min()) for name, rank in ranks.items()}
    columns, pairs = {shown(metric)[0]: scores}, resampled.differences(standing)
    if pairs["p"].notna().any():
        title += ", with corrected resampled t-tests against the first"
        led = {each.worse: difference(each, standing) for each in pairs.itertuples() if each.better == ranks.index[0]}
        for k, heading in enumerate(["behind by", "95% interval", "Holm p"]):
            columns[heading] = {name: entries[k] for name, entries in led.items()}
    return title, columns


def _on_many(standing: Standing) -> tuple[str, Columns]:
    columns = {"average rank": least_in_bold(standing.ranks.reindex(standing.means.columns), ".2f")}
    if len(standing.ranks) < standing.means.shape[1] and (common := len(standing.merits.dropna())):
        columns[f"rank on the {common} that all ran"] = least_in_bold(average_ranks(standing.merits), ".2f")
    metrics = listed(map(metric_name, standing.ranked.index.get_level_values("metric")))
    return f"Summary of {counted(len(standing.ranked), 'dataset')}, ranked by {metrics}", columns


def _over(values: pd.Series, datasets: pd.Series, form: str) -> dict[str, Entry]:
    """A figure over fewer datasets than the others says so, and cannot be the best."""
    is_whole = datasets == datasets.max()
    entries = least_in_bold(values.where(is_whole), form)
    for name in values.index[~is_whole & (datasets > 0)]:
        entries[name] = Entry(f"{values[name]:{form}}", aside=f"(on {datasets[name]})")
    return entries
