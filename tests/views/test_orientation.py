import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import ColumnTransformer

from dmckp import MultiKernelPCA, join_views
from dmckp.errors import InputError
from dmckp.io import Conventions, ReadOptions
from dmckp.views.matrix_encoding import is_matrix
from dmckp.views.view_files import joined_files

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(len(rows), len(columns))).round(3), rows, columns)


def from_file(path, ids=None, features=()):
    ids, trained = None if ids is None else pd.Index(ids), {"v": list(map(str, features))}
    return joined_files({}, {"v": str(path)}, ids, Conventions(), ReadOptions(), trained)["v"]


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize(
    ("wanted", "held", "features"),
    [
        (range(102, 149), range(102, 149), range(1, 301)),
        (range(102, 149), range(102, 125), range(1, 301)),
        (range(102, 149), range(95, 160), range(1, 301)),
        (range(1, 48), range(1, 48), range(1, 51)),
        (range(1, 91), range(1, 101), range(10, 100, 10)),
    ],
)
def test_numbered_features_are_not_taken_for_samples(tmp_path, wanted, held, features, is_turned):
    view = table(held, features)
    given = view.T if is_turned else view
    np.testing.assert_array_equal(join_views({"v": given}, ids=wanted), view.reindex(wanted))
    given.to_csv(tmp_path / "v.csv", index_label="id")
    np.testing.assert_array_equal(from_file(tmp_path / "v.csv", wanted), view.reindex(wanted))
    np.testing.assert_array_equal(from_file(tmp_path / "v.csv", None, features), view)


def test_numbered_features_of_the_first_view_are_not_the_samples():
    view, other = table(range(102, 149), range(1, 301)), table(range(102, 149), ["a", "b"])
    np.testing.assert_array_equal(join_views({"v": view.T, "other": other}), np.hstack([view, other]))


def test_misspelt_samples_do_not_make_numbered_features_the_samples():
    with pytest.raises(InputError, match="'X102' for '102'"):
        join_views({"v": table(range(1, 301), range(102, 149)).add_prefix("X")}, ids=range(102, 149))


@pytest.mark.parametrize("spelling", [int, str])
def test_numbered_features_that_include_the_ids_are_no_matrix(spelling):
    view = table(range(12, 20), range(1, 31)).rename(spelling)
    assert not is_matrix(view)
    kernel = (view.T @ view).rename(spelling)
    assert is_matrix(kernel) and is_matrix(kernel.iloc[11:19])


def test_axes_that_fit_the_ids_alike_are_refused():
    with pytest.raises(InputError, match="both have numbers that may be the ids"):
        join_views({"v": table(range(1, 301), range(1, 201))}, ids=range(102, 149))


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_features_of_one_name_do_not_depend_on_their_order(tmp_path, order, is_turned):
    view = pd.DataFrame([[1.0, 5, 3], [10, 6, 20]], ["p", "q"], ["g", "h", "g"]).iloc[:, order]
    given = view.T if is_turned else view
    given.to_csv(tmp_path / "v.csv", index_label="id")
    for joined in (join_views({"v": given}, ids=["p", "q"])["v"], from_file(tmp_path / "v.csv", None, ["g", "h"])):
        assert joined.to_dict("list") == {"g": [2, 15], "h": [5, 6]}
    assert list(from_file(tmp_path / "v.csv", None, ["g", "h", "g (2)"])) == ["g", "h", "g (2)"]


def test_ids_that_one_view_has_side_by_side_are_no_misspelling():
    both = table(["3h+N", "3h-N", "0h"], ["a"])
    joined = join_views({"both": both, "plus": both.iloc[[2, 0]], "minus": both.iloc[1:]})
    assert joined.isna().to_numpy().tolist() == [[False, False, True], [False, True, False], [False] * 3]
    with pytest.raises(InputError, match="nearly match"):
        join_views({"both": both, "other": both.rename({"3h-N": "3h.N"})})


@pytest.mark.parametrize("exons", ["chr1\t11\t90\t+", "chr1;chr1\t11;50\t30;90\t+;+"])
@pytest.mark.parametrize("samples", [["a.bam"], ["a.bam", "b.bam"]])
def test_the_annotation_of_featurecounts_is_no_sample(tmp_path, exons, samples):
    lines = ['# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"']
    lines += ["\t".join(["Geneid", "Chr", "Start", "End", "Strand", "Length", *samples])]
    lines += [f"g{k}\t{exons}\t8{k}" + f"\t{k}" * len(samples) for k in range(3)]
    (tmp_path / "counts").write_text("\n".join(lines))
    view = from_file(tmp_path / "counts", None, ["g0", "g1", "g2"])
    assert list(view.index) == samples and view.to_numpy().tolist() == [[0, 1, 2]] * len(samples)


def test_samples_may_be_called_start_and_end(tmp_path):
    table(["g", "h"], ["start", "middle", "end"]).to_csv(tmp_path / "v.csv", index_label="gene")
    assert list(from_file(tmp_path / "v.csv", None, ["g", "h"]).index) == ["start", "middle", "end"]


def test_kernel_pca_keeps_the_index_of_its_rows():
    X = table(np.random.default_rng(0).permutation(20), ["a", "b", "c"])
    points = MultiKernelPCA().fit_transform(X[["a", "b"]])
    with sklearn.config_context(transform_output="pandas"):
        both = ColumnTransformer([("pca", MultiKernelPCA(), ["a", "b"])], remainder="passthrough").fit_transform(X)
    assert both.index.equals(X.index)
    np.testing.assert_allclose(both, np.column_stack([points, X["c"]]))
