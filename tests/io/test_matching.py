"""New spellings of trained values and names."""

import pytest

from dmckp.io.matching import match_names, match_values
from dmckp.io.spreadsheet import as_text


@pytest.mark.parametrize(
    ("trained", "matches"),
    [
        (["dark red", "café"], {"Dark  Red ": "dark red", "dark_red": "dark red", "CAFE\u0301": "café"}),
        (["True", "False"], {"TRUE": "True", "1": "True", "0.0": "False", "no": "False"}),
        (["1", "0", "unknown"], {"True": "1", "false": "0"}),
        (["007", "2.5", "more"], {"7": "007", "2,50": "2.5", "+7.0": "007"}),
        (["True", "1"], {"TRUE": "True"}),
        (["red", None], {"NA": None}),
        (["2024-01-31", "2024-02-01"], {"31/01/2024": "2024-01-31", "1/2/2024": "2024-02-01"}),
        (["2024-01-31", "2024-01-02"], {"1/31/24": "2024-01-31", "1/2/24": "2024-01-02"}),
        (["31.01.2024", "01.02.2024"], {"2024-02-01T00:00:00": "01.02.2024", "Jan 31, 2024": "31.01.2024"}),
    ],
)
def test_another_spelling_matches(trained, matches):
    assert match_values(matches, trained) == matches


@pytest.mark.parametrize(
    ("trained", "value"),
    [
        (["red", "Red"], "RED"),
        (["4.1", "4.10"], "4.100"),
        (["0", "1", "2"], "yes"),
        (["1.234"], "1,234"),
        (["12345678901234567890"], "12345678901234567891"),
        (["2024-01-02", "2024-02-01"], "01/02/2024"),
        (["01/02/2024"], "02/01/2024"),
        (["2024-01-02"], "2024-01-02 10:30"),
        (["NA", "EU"], None),
        (["red"], "NA"),
        (["c1ccccc1", "O"], "C1CCCCC1"),
        (["AA", "Aa"], "aa"),
    ],
)
def test_a_doubtful_or_different_value_does_not(trained, value):
    assert match_values([value], trained) == {}


def test_names_match_only_one_to_one():
    assert match_names(["Body Mass", "A", "a ", "B"], ["body_mass", "a", "b", "B"]) == {"Body Mass": "body_mass"}


@pytest.mark.parametrize("text", ["=A1", " =1+1", "\t=1", "@SUM(1)", "+SUM(1)", "-2+3", "-cmd|' /C calc'!A0"])
def test_formulas_are_guarded(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-ve", "+ve", "+/-", "-1", "-1e-5", "@home", "+44 20 7946", "=", "--", "a=b"])
def test_other_text_is_not(text):
    assert as_text(text) == text
