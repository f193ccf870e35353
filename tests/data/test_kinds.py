"""Each column's kind is decided once, on all its values, alike for files and frames."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmckp import InputError, ReadOptions, read_table
from dmckp.data.column import Column
from dmckp.data.schema import Schema, schema_of
from dmckp.data.summary_rows import summary_rows
from dmckp.data.tables import as_table
from dmckp.data.target import read_target
from dmckp.io import content

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RANDOM = np.random.default_rng(0)
MONTHS = pd.date_range("2015-01-01", periods=48, freq="MS")
DAYS = pd.date_range("2021-01-01", periods=90, freq="D")


@pytest.fixture(params=["frame", "file"])
def fit(request, tmp_path):
    """The schema and the typed column, of these cells in a frame or in a file."""

    def fit(cells, name="x", **options):
        frame = pd.DataFrame({name: cells, "other": "a"})
        if request.param == "frame":
            schema, table = Schema.fit(as_table(frame), ReadOptions(**options))
        else:
            frame.to_csv(tmp_path / "table.tsv", sep="\t", index=False)
            table = read_table(tmp_path / "table.tsv", ReadOptions(header=True, **options))
            schema = schema_of(table)
        return schema, table[name]

    return fit


def apply(schema, cells):
    return schema.apply(pd.DataFrame({schema.labels[0]: cells, "other": "a"}), "it").iloc[:, 0].tolist()


def times(*texts):
    return [pd.Timestamp(text) for text in texts]


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *[(MONTHS, form) for form in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%Y-%m", "%b-%y", "%B %Y", "%Y%m", "%m/%Y")],
        *[
            (DAYS, form)
            for form in ("%Y%m%d", "%d/%m/%y", "%m-%d-%Y", "%d%b%Y", "%a, %d %b %Y", "%B %d, %Y", "%Y/%m/%d")
        ],
        *[
            (DAYS + pd.to_timedelta(np.arange(90) % 24, "h"), form)
            for form in (
                "%Y-%m-%d %I:%M:%S %p",
                "%m/%d/%Y %I:%M %p",
                "%Y%m%d%H%M%S",
                "%d.%m.%Y %H:%M",
                "%Y-%m-%dT%H:%M",
            )
        ],
    ],
)
def test_dates_are_read_and_each_alone_as_in_the_column(fit, dates, form):
    schema, column = fit(dates.strftime(form))
    assert column.tolist() == dates.tolist()
    assert apply(schema, dates[6:7].strftime(form)) == apply(schema, dates[6:7].astype(str)) == [dates[6]]


def test_dates_as_whole_numbers(fit):
    schema, column = fit(DAYS.strftime("%Y%m%d").astype(int))
    assert column.tolist() == DAYS.tolist()
    assert apply(schema, [20220301]) == times("2022-03-01")


def test_a_date_does_not_depend_on_its_batch(fit):
    schema, _ = fit([f"{day.month}/1/{day.year}" for day in MONTHS])
    assert apply(schema, ["7/1/2018", "7/15/2018", "2018-07-01"]) == times("2018-07-01", "2018-07-15", "2018-07-01")
    with pytest.raises(InputError, match="'7/1/2018' has its day, month and year in no clear order"):
        apply(schema, ["7/1/2018", "15/7/2018"])


def test_an_order_that_nothing_shows_is_asked_for(fit):
    cells = [f"{month}/1/2020" for month in range(1, 13)]
    with pytest.raises(InputError, match=r"no clear order.*date.order"):
        fit(cells)
    assert fit(cells, date_order="mdy")[1].dt.month.tolist() == list(range(1, 13))
    with pytest.raises(InputError, match="no clear order"):
        apply(fit(DAYS.astype(str))[0], ["1/2/2021"])
    with pytest.raises(InputError, match="is not in the order dmy"):
        fit([*DAYS.strftime("%d/%m/%Y"), "12/25/2021"])


def test_another_column_may_show_the_order():
    table = pd.DataFrame({"from": [f"{month}/1/2020" for month in range(1, 13)], "to": "12/31/2020"})
    assert Schema.fit(table)[1]["from"].dt.month.tolist() == list(range(1, 13))


def test_years_of_two_digits_stay_together_and_near_today(fit):
    schema, born = fit(["15/03/55", "20/01/38", "31/12/99", "14/02/04", "13/07/71"])
    assert born.dt.year.tolist() == [1955, 1938, 1999, 2004, 1971]
    assert apply(schema, ["15/03/30"]) == times("1930-03-15")
    assert fit(["15/03/25", "20/01/27", "31/12/30", "14/02/28"])[1].dt.year.tolist() == [2025, 2027, 2030, 2028]


@pytest.mark.parametrize("never", ["9999-12-31", "12/31/9999", "0001-01-01", "0000-00-00", "NA", "unknown"])
def test_a_date_that_stands_for_never_is_a_gap(fit, never):
    schema, column = fit([*DAYS.astype(str), never])
    assert column[:-1].tolist() == DAYS.tolist() and pd.isna(column.iloc[-1]) and pd.isna(apply(schema, [never])[0])


def test_the_same_instants_in_another_zone_are_the_same(fit):
    instants = pd.date_range("2021-03-20", periods=400, freq="h", tz="Europe/Rome")
    schema, column = fit(instants)
    for other in (instants.tz_convert("Asia/Kolkata"), instants.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ")):
        assert list(map(str, apply(schema, other))) == list(map(str, column))
    assert column.tolist() == instants.tolist()
    with pytest.raises(InputError, match="states time zones, and training did not"):
        apply(fit(DAYS)[0], instants)


def test_times_and_durations_are_seconds(fit):
    assert fit(["03:00:00 PM", "12:30 AM", "26:00:05"])[1].tolist() == [54000, 1800, 93605]
    assert fit(pd.to_timedelta([1.5, 30], "h"))[1].tolist() == [5400, 108000]


@pytest.mark.parametrize(
    "cells", [["10-14", "15-19", "3-5"], ["1.2.3", "1.10.0", "2.0.1"], ["A1", "A2", "A3"], ["E11.9", "E10.1", "E11.2"]]
)
def test_codes_stay_categories(fit, cells):
    assert fit(cells * 9)[1].tolist() == cells * 9


@pytest.mark.parametrize("form", ["{} kg", "{}kg", "CHF {}", "₹{}", "R$ {}", "{} €", "{} °C", "{} kg/m²", "Rs. {}"])
def test_a_shared_unit_is_taken_off(fit, form):
    values = [72.5, 12, -3, 80.25]
    schema, column = fit([*map(form.format, values), "NA"])
    assert column[:4].tolist() == values and np.isnan(column[4])
    assert apply(schema, [form.format(5), "6"]) == apply(schema, [5, 6]) == [5, 6]


def test_other_units_are_refused(fit):
    with pytest.raises(InputError, match="'160 lb' is not in kg"):
        apply(fit(["72.5 kg", "60 kg"])[0], ["160 lb"])
    with pytest.raises(InputError, match=r"'160 lb' is not in kg.*categorical"):
        fit([*(f"{k} kg" for k in range(50, 70)), "160 lb"])
    with pytest.raises(InputError, match=r"'€5' is not in \$"):
        fit(["$5", "$6", "€5"])
    with pytest.raises(InputError, match="'5k' is not a number"):
        fit([*map(str, range(20)), "5k"])


def test_a_point_before_three_digits_may_mark_thousands(fit):
    with pytest.raises(InputError, match=r"'2.581' .* decimals or thousands.*decimal"):
        fit(["2.581", "955", "12.004"])
    assert fit(["2.581", "955"], decimal=",")[1].tolist() == [2581, 955]
    assert fit(["2.581", "955", "0.5"])[1].tolist() == [2.581, 955, 0.5]
    assert fit(["2.581", "9.550"])[1].tolist() == [2.581, 9.55]


def test_a_percentage_without_its_sign_is_on_the_trained_scale(fit):
    schema, column = fit([f"{k}%" for k in range(0, 101, 5)])
    assert column[12] == 0.6
    for new in (["60%"], ["60"], [60], [0.6]):
        assert apply(schema, new) == pytest.approx([0.6])
    assert apply(fit(np.arange(0.0, 101, 5))[0], ["60%"]) == pytest.approx([60])
    assert apply(fit(np.linspace(0, 1, 21))[0], ["60%"]) == pytest.approx([0.6])
    with pytest.raises(InputError, match="scale of 1 or of 100"):
        apply(fit(["0.1%", "50%", "100%"])[0], [0.6])


def test_numbers_that_first_come_far_down_are_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 1000)
    (path := tmp_path / "table.csv").write_text("x,code,y\n" + "NA,7,a\n" * 2000 + "1.5,seven,b\n2.5,7,b\n" * 200)
    table = read_table(path)
    assert table["x"][1999:2002].fillna(0).tolist() == [0, 1.5, 2.5]
    assert table["code"].value_counts().to_dict() == {"7": 2200, "seven": 200}


def test_a_column_that_was_empty_may_hold_anything(fit):
    assert np.isnan(apply(fit([None] * 5)[0], ["late", "7"])).all()


def dna(count, length, letters="ACGT"):
    return ["".join(each) for each in RANDOM.choice(list(letters), (count, length))]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (dna(30, 40), "sequence"),
        (dna(30, 18), "sequence"),
        (dna(30, 9, "ACDEFGHIKLMNPQRSTVWY"), "sequence"),
        (["C" * k + end for k in range(1, 11) for end in ("O", "C(=O)O", "c1ccccc1")], "molecule"),
        (["CCO", "c1ccccc1", "ClCCl"] * 30, "category"),
        (["CALIFORNIA", "TEXAS", "OREGON", "WASHINGTON", "CONNECTICUT"], "category"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 3])
def test_structures_are_found_whatever_the_rows_order(fit, cells, kind, repeats):
    assert fit(np.repeat(cells, repeats))[0].kinds[0].name == kind


def test_rna_is_transcribed_for_a_model_of_dna(fit):
    schema, _ = fit(dna(30, 40))
    assert apply(schema, ["GAUUACA"]) == ["GATTACA"]
    with pytest.raises(InputError, match="is no DNA"):
        apply(schema, ["MKVLWYPQRSEEDDFHILMKVLW"])


SORTED, MIXED = np.repeat([0, 1], 50), RANDOM.integers(2, size=100)
TREND = np.arange(100) / 10 + RANDOM.normal(size=100)


@pytest.mark.parametrize(
    ("name", "values", "target", "is_id"),
    [
        ("patient", 1001 + np.arange(100), SORTED, True),
        ("MRN", np.sort(RANDOM.choice(10**7, 100, replace=False)), SORTED, True),
        ("id", np.where(np.arange(100) == 7, np.nan, np.arange(100)), SORTED, True),
        ("Case No.", 3 * np.arange(100), SORTED, True),
        ("subjectid", 500 + np.arange(100), MIXED, True),
        ("name", [None, *(f"p{k}" for k in range(99))], SORTED, True),
        ("Unnamed: 0", np.arange(100), TREND, True),
        ("lfd", np.arange(100), MIXED, True),
        ("day", 1 + np.arange(100), TREND, False),
        ("day", 1 + np.arange(100), SORTED, False),
        ("Tag", 1 + np.arange(100), TREND, False),
        ("Tag", 1 + np.arange(100), np.arange(100.0) ** 2, False),
        ("Reynolds number", 37 * np.arange(100) + 500, SORTED, False),
        ("visit", pd.date_range("2020", periods=100).astype(str), SORTED, False),
    ],
)
def test_ids_are_told_from_quantities(name, values, target, is_id):
    schema, _ = Schema.fit(pd.DataFrame({name: values, "x": 0.5}), target=target)
    assert schema.ids == ([0] * is_id, None)


@pytest.mark.parametrize("target", [SORTED, np.sort(RANDOM.normal(size=100))])
def test_a_count_of_no_telling_name_that_gives_the_target_away_is_asked_about(target):
    table = pd.DataFrame({"Fall": 1001 + np.arange(100), "x": 0.5})
    assert "numeric=['Fall']" in Schema.fit(table, target=target)[0].ids.refusal
    assert Schema.fit(table, ReadOptions(numeric=["Fall"]), target)[0].ids == ([], None)


def test_numbers_that_recur_for_each_patient_have_no_order():
    schema, _ = Schema.fit(pd.DataFrame({"patient": 1001 + np.arange(99) // 3, "age": np.arange(99) // 3}))
    assert [kind.name for kind in schema.kinds] == ["category", "number"]
    assert Schema.fit(pd.DataFrame({"subject": [*map(str, range(30)), "7a"]}))[0].kinds[0].name == "category"


def target(cells, as_numbers=None):
    return np.asarray(read_target(Column("y", pd.Series(list(map(str, cells)))), as_numbers)).tolist()


@pytest.mark.parametrize(
    "labels",
    [["1.1", "1.10", "1.2"], ["01", "02", "10"], [f"1.{k}" for k in range(1, 14)], ["10%", "20%"], list("0123456789")],
)
def test_labels_come_back_as_they_were_written(labels):
    assert target(labels * 10) == labels * 10


@pytest.mark.parametrize(
    "values",
    [
        1000 * RANDOM.choice(np.arange(150, 900), 15, replace=False),
        RANDOM.choice(np.arange(150_000, 900_000), 8),
        np.repeat(5000 * np.arange(30, 45), 10),
        RANDOM.poisson(9, 1000),
        RANDOM.geometric(0.25, 500),
        RANDOM.normal(50, 9, 20_000).round().clip(25, 75),
    ],
)
def test_prices_and_counts_are_numbers(values):
    assert target(values) == values.tolist()


def test_a_target_that_may_be_either_is_asked_about():
    with pytest.raises(InputError, match="--task regression or --task classification"):
        target(list(range(20)) * 30)
    measured = RANDOM.normal(5.5, 1, 200).round(1)
    with pytest.raises(InputError, match=r"'<3.5' in row 1, which is not a number.*--task classification"):
        target(["<3.5"] * 8 + list(measured[8:]))


def sales(groups=4, rows=6):
    return pd.DataFrame(
        {
            "shop": np.repeat([f"shop {letter}" for letter in "abcdefgh"[:groups]], rows),
            "units": RANDOM.integers(1, 50, groups * rows),
            "price": RANDOM.gamma(3, 9, groups * rows).round(2),
        }
    )


def summary(table, label, how="sum"):
    return table[["units", "price"]].agg([how]).round(2).assign(shop=label)


@pytest.mark.parametrize("label", [None, "Gesamt", "合計", "shop a"])
def test_a_row_of_sums_is_found_by_its_numbers(label):
    table = sales()
    total, more = summary(table, label), [summary(table, how, how) for how in ("mean", "max")]
    assert summary_rows(pd.concat([table, total])).tolist() == [24]
    assert summary_rows(pd.concat([total, table])).tolist() == [0]
    assert summary_rows(pd.concat([table, total, *more])).tolist() == [24, 25, 26]
    assert summary_rows(pd.concat([table, more[0]])).tolist() == [24]


@pytest.mark.parametrize("rows", [2, 6])
def test_subtotals_are_found(rows):
    table = sales(rows=rows)
    parts = [each for _, own in table.groupby("shop") for each in (own, summary(own, "Subtotal"))]
    report = pd.concat([*parts, summary(table, "Total"), summary(table, "Average", "mean")])
    assert summary_rows(report).tolist() == np.flatnonzero(~report["shop"].str.startswith("shop")).tolist()


@given(
    st.integers(0, 10**6),
    st.sampled_from([12, 40, 300]),
    st.integers(1, 4),
    st.sampled_from([0.3, 2, 40]),
    st.booleans(),
)
def test_ordinary_rows_are_no_sums(seed, rows, columns, mean, is_doubled):
    counts = np.random.default_rng(seed).poisson(mean, (rows, columns + 1))
    assert not len(summary_rows(pd.DataFrame(np.repeat(counts, 1 + is_doubled, axis=0))))


@given(st.permutations(range(24)))
def test_the_rows_order_does_not_matter(order):
    table = pd.DataFrame(
        {
            "day": MONTHS[:24].strftime("%m/%d/%y"),
            "mass": [f"{k}.5 kg" for k in range(23)] + ["NA"],
            "read": dna(1, 9) * 24,
        }
    )
    with warnings.catch_warnings(action="ignore"):
        (schema, typed), (other, shuffled) = Schema.fit(table), Schema.fit(table.iloc[order])
    assert schema.kinds == other.kinds
    pd.testing.assert_frame_equal(shuffled.sort_index(), typed, check_index_type=False)


def test_subtotals_above_their_groups_are_found():
    parts = [each for _, own in sales().groupby("shop") for each in (summary(own, "All"), own)]
    assert summary_rows(pd.concat(parts)).tolist() == [0, 7, 14, 21]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["15. März 2021", "2. Mai 2021", "24. Dezember 2021"], times("2021-03-15", "2021-05-02", "2021-12-24")),
        (["2021年3月15日", "2021年5月2日"], times("2021-03-15", "2021-05-02")),
        (list(DAYS.strftime("%d%m%Y")), list(DAYS)),
        (["59:30", "42:10", "1:01:05"], [3570, 2530, 3665]),
        (list(pd.to_timedelta([90, 4000, 100_000], "s")), [90, 4000, 100_000]),
        (["61 mL/min/1.73m2", "90.5 mL/min/1.73m2"], [61, 90.5]),
    ],
)
def test_other_spellings(fit, cells, expected):
    assert fit(cells)[1].tolist() == expected


def test_a_month_with_a_day_or_a_year_is_asked_about(fit):
    with pytest.raises(InputError, match="a month and its day"):
        fit(list(DAYS.strftime("%b-%d")))


@pytest.mark.parametrize(
    ("name", "values", "cure"),
    [("Fall", 500 + np.cumsum(RANDOM.integers(3, 40, 100)), "numeric="), ("patient", np.arange(100) // 2, "groups")],
)
def test_ids_with_gaps_or_repeats_do_not_give_the_target_away(name, values, cure):
    assert cure in Schema.fit(pd.DataFrame({name: values, "x": 0.5}), target=SORTED)[0].ids.refusal


def test_a_table_that_was_read_is_an_ordinary_frame(tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    tables = [read_table(tmp_path / "sales.csv") for _ in range(2)]
    pd.concat(tables).to_parquet(tmp_path / "both.parquet")
    assert len(pd.read_parquet(tmp_path / "both.parquet")) == 48 and len(pd.merge(*tables)) == 24
