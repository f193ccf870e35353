import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmckp import AutoMKLClassifier, join_views
from dmckp.errors import InputError
from tests.samples import omics

VIEWS, LEVEL = omics(30)
RNA, PROTEIN = VIEWS["rna"], VIEWS["protein"]


@given(st.permutations(range(30)), st.integers(1, 30), st.booleans())
def test_values_follow_their_ids_in_any_order_and_orientation(order, kept, is_turned):
    protein = PROTEIN.iloc[list(order[:kept])]
    joined = join_views({"rna": RNA, "protein": protein.T if is_turned else protein})
    assert list(joined.index) == list(RNA.index)
    np.testing.assert_array_equal(
        joined["protein"], PROTEIN.where(PROTEIN.index.to_series().isin(protein.index), axis=0)
    )


def test_the_join_is_outer_and_says_how_many_each_has(caplog):
    with caplog.at_level("INFO", "dmckp"):
        joined = join_views({"rna": RNA[:20].T, "protein": PROTEIN[12:]})
    assert joined.shape == (30, 60) and "Of 30 samples, rna has 20, protein has 18." in caplog.text


@pytest.mark.parametrize(
    ("protein", "message"),
    [
        (PROTEIN.rename({"P001": "P002"}), "more than once in the view 'protein': 'P002'"),
        (PROTEIN.rename(str.lower), "nearly match.*'P000' for 'p000'"),
        (PROTEIN.rename({"P007": "P-7"}), "1 of the ids.*'P007' for 'P-7'"),
        (PROTEIN.rename("other {}".format).add_prefix("its "), "No id in"),
    ],
)
def test_doubtful_ids_are_named(protein, message):
    with pytest.raises(InputError, match=message):
        join_views({"rna": RNA, "protein": protein})


def test_nothing_is_aligned_by_position_in_silence():
    with pytest.warns(UserWarning, match="joined by position"):
        join_views({"rna": RNA.to_numpy(), "protein": PROTEIN.to_numpy()})
    with pytest.raises(InputError, match="differ in their number of rows"):
        join_views({"rna": RNA.to_numpy(), "protein": PROTEIN.to_numpy()[1:]})
    with pytest.raises(InputError, match="Row 1 of X is the sample 'P000', but that of y is 'P029'"):
        AutoMKLClassifier().fit(join_views(VIEWS), LEVEL[::-1] > 0)


def test_numbers_match_their_spelling():
    joined = join_views(
        {"a": pd.DataFrame({"x": [1.0, 2.0]}, [7, 8]), "b": pd.DataFrame({"8": [4.0], "7": [3.0]}, ["z"])}
    )
    assert joined.to_numpy().tolist() == [[1, 3], [2, 4]]
