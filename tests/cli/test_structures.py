"""Files of graphs, sequences and trees."""

import io
import textwrap
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dmckp import open_cube, read_table
from dmckp.cli import main
from dmckp.errors import InputError
from tests.samples import structures

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dmckp(line, code=0):
    runtime = ["--workers", "0"] * line.startswith(("fit", "run", "cube verify", "cube build"))
    result = CliRunner().invoke(main, [*line.split(), *runtime], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def write(form, name, seed):
    X, y = structures({"fasta": "sequence", "trees": "tree"}.get(form, "graph"), 60, seed)
    y, path = y.astype(int), Path(name)
    if form == "fasta":
        lines = (f">s{k} {y[k]}\n{textwrap.fill(text.lower() if k % 3 else text, 11)}\n" for k, text in enumerate(X))
        path.write_text("".join(lines))
    elif form == "trees":
        path.write_text(
            "".join(f"{label}\t{text}\n".replace(" (VP", "\n   (VP") for text, label in zip(X, y, strict=True))
        )
    elif form == "graphml":
        path.mkdir()
        for k, graph in enumerate(X):
            graph.graph["label"] = int(y[k])
            nx.write_graphml(graph, path / f"s{k:02}.graphml")
    else:
        path.mkdir()
        union = nx.disjoint_union_all(X)
        parts = {
            "A": [f"{u + 1}, {v + 1}" for u, v in union.to_directed().edges],
            "graph_indicator": np.repeat(np.arange(60) + 1, 11),
            "node_labels": ["CON".index(label) for _, label in union.nodes(data="label")],
            "graph_labels": y,
        }
        for part, lines in parts.items():
            (path / f"DS_{part}.txt").write_text("".join(f"{line}\n" for line in lines))
    return y


@pytest.mark.parametrize("form", ["fasta", "trees", "graphml", "tudataset"])
def test_fit_predict_explain_and_run(form):
    write(form, "train", 0)
    y = write(form, "new", 1)
    dmckp("fit train --target label --out model")
    found = pd.read_csv(io.StringIO(dmckp("predict model new --id id").stdout))
    assert (found["prediction"] == y).mean() >= 0.85 and found["id"].is_unique
    assert "substructure" in dmckp("explain model").stdout and "substructures" in Path("model.html").read_text("utf-8")
    assert "substructure" in dmckp("explain model new --row 2").stdout
    dmckp("run train --target label --test new --out out")
    scores = pd.read_csv("out/results.csv", index_col="method")["score"]
    assert list(scores.index) == ["validation", "average", "easymkl", "auto"] and scores.min() > 0.85


def test_sequences_are_a_view_beside_a_table():
    y = write("fasta", "dna.fasta", 0)
    pd.DataFrame({"name": [f"s{k}" for k in range(60)], "age": np.arange(60) % 7, "y": y})[::-1].to_csv(
        "t.csv", index=False
    )
    said = dmckp(
        "fit t.csv --target y --key name --view dna=dna.fasta --family dna=gapped-kmers(length=7) --out m"
    ).stderr
    assert float(said.split("dna ")[-1][:4]) > 0.5
    assert "GATTACA" in dmckp("explain m").stdout
    assert (
        pd.read_csv(io.StringIO(dmckp("predict m t.csv --view dna=dna.fasta").stdout))["prediction"] == y[::-1]
    ).all()


def test_their_cube_is_stored_read_and_mended():
    write("fasta", "dna.fasta", 0)
    dmckp("run dna.fasta --target label --kernels gapped-kmers(length=4) --splits 1 --cache cubes --out out")
    (path,) = Path("cubes").glob("*.zarr")
    before = open_cube(path).to_numpy()
    assert before.shape == (4, 60, 60) and before[:, 5, 5] == pytest.approx(1)
    (path / "gram/c/2/0/0").write_bytes(b"spoilt")
    dmckp("run dna.fasta --target label --kernels gapped-kmers(length=4) --splits 2 --cache cubes --out out")
    np.testing.assert_array_equal(open_cube(path), before)


def test_smiles():
    Path("m.smi").write_text("".join(f"{'C' * (1 + k // 2)}{'ON'[k % 2]} m{k} {k % 2}\n" for k in range(30)))
    dmckp("fit m.smi --target label --out model")
    Path("new.csv").write_text("SMILES\nOCC(C)C\nNCC(C)C\n")
    assert dmckp("predict model new.csv").stdout.split() == ["prediction", "0", "1"]


def test_the_treebanks_layout():
    Path("wsj.mrg").write_text("( (S \n    (NP (PRP It) )\n    (VP rains) ))\n\n( (S (NP (N snow)) ))\n")
    assert read_table("wsj.mrg")["tree"].tolist() == ["( (S (NP (PRP It) ) (VP rains) ))", "( (S (NP (N snow)) ))"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a 1\nACGT\n>b 0\nAC9T\n", "Line 4 has '9'"),
        ("1 (S (A a) (B b))\n0 (S (A a) (B b)\n1 (S (A a))\n", "Line 2 .* never closed"),
        ("1 (S (A a) (B b))\n0 (S (A a)))\n", "Line 2 .* not open"),
        ('<?xml version="1.0"?>\n<graphml>\n<graph>\n</graphml>', "Line 4 is not valid XML"),
    ],
)
def test_a_malformed_file_is_refused_by_line(text, message):
    Path("file").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table("file")


@pytest.mark.parametrize(
    ("line", "message"), [("1, x", "Line 1 .* 2 whole numbers"), ("1, 30", "Line 1 joins 1 and 30")]
)
def test_a_malformed_folder_is_refused_by_line(line, message):
    write("tudataset", "data", 0)
    Path("data/DS_A.txt").write_text(line)
    with pytest.raises(InputError, match=f"DS_A.txt: {message}"):
        read_table("data")
