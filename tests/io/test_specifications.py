"""Formats against their specifications."""

import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmckp.data.readers import read_table
from dmckp.errors import InputError
from dmckp.io import ReadOptions, content

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def values(frame):
    return {name: [None if value != value else value for value in column] for name, column in frame.items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize(
    ("encoding", "is_given"),
    [(name, False) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")]
    + [("cp1250", True), ("utf-16", True)],
)
def test_the_first_accent_may_come_in_a_late_block(path, monkeypatch, encoding, is_given):
    monkeypatch.setattr(content, "BLOCK_BYTES", 501)
    words = ["red", "blue"] * 300 + ["Škoda"] + ["red"] * 300 + ["é"]
    path.write_bytes("".join(f"{word},a\n" for word in ["c", *words]).encode(encoding))
    assert list(read_table(path, ReadOptions(encoding=encoding if is_given else None, header=True))["c"]) == words


def test_a_bad_byte_is_named_by_its_line(path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 501)
    path.write_bytes("c,y\né,a\n".encode() + b"red,b\n" * 300 + b"\xe9,a\n")
    with pytest.raises(InputError, match="Line 303 is not utf-8"):
        read_table(path)


def save_sheet(path, rows, merged=(), formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for place, number_format in dict(formats).items():
        book.active[place].number_format = number_format
    book.save(path)


BODY = [["north", 1.5, 2, "a"], [None, 3, None, None], [None, 4, 5, "b"], ["south", 6, 7, None]]
FILLED = [["north"] * 3 + ["south"], [1.5, 3, 4, 6], [2, 3, 5, 7], ["a", "a", "b", "b"]]


@pytest.mark.parametrize("target", ["y", "last"])
@pytest.mark.parametrize(
    ("top", "merged", "names"),
    [
        ([["site", "u", "v", "y"]], [], ["u", "v"]),
        ([["Survey"], [], ["site", "u", "v", "y"]], ["A1:D2"], ["u", "v"]),
        ([["Inputs", None, None, "Outcome"], ["site", "u", "v", "y"]], ["A1:C1"], ["u", "v"]),
        ([["site", "Dose", None, "y"], [None, "u", "v"]], ["A1:A2", "B1:C1", "D1:D2"], ["u", "v"]),
        ([["site", "dose", None, "y"]], ["B1:C1"], ["dose", "dose (2)"]),
    ],
)
def test_merged_cells_have_the_value_of_the_first(path, top, merged, names, target):
    k = len(top)
    body = [f"A{k + 1}:A{k + 3}", f"B{k + 2}:C{k + 2}", f"D{k + 1}:D{k + 2}", f"D{k + 3}:D{k + 4}"]
    save_sheet(path, top + BODY, merged + body)
    assert values(read_table(path, target=target)) == dict(zip(["site", *names, target], FILLED, strict=True))


def test_a_column_that_merging_widens_is_one_column(path):
    save_sheet(path, [["y", None, "x"], ["a", None, 1], ["b", None, 2]], ["A1:B1", "A2:B2", "A3:B3"])
    assert values(read_table(path, target="y")) == {"y": ["a", "b"], "x": [1, 2]}


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.6, "0%", "60%"),
        (0.0725, "0%", "7.25%"),
        (0.07, "0.00%", "7%"),
        (-1e-7, "0.0%;[Red]-0.0%", "-0.00001%"),
        (10, "0%", "1000%"),
        (60, '0"%"', "60"),
        (60, r"0\%", "60"),
        (60, "0_%", "60"),
    ],
)
def test_percentages_come_as_excel_writes_them(path, value, number_format, text):
    save_sheet(path, [["x", "y"], [value, "a"]], formats={"A2": number_format})
    assert list(read_table(path, text=["x"])["x"]) == [text]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_percentage_has_a_decimal_point(path, decimal):
    save_sheet(path, [["x", "y"], [0.01234, "a"], [0.6, "b"]], formats={"A2": "0%", "A3": "0%"})
    assert list(read_table(path, ReadOptions(decimal=decimal))["x"]) == pytest.approx([0.01234, 0.6])


FEATURES = {"u": [0.5, 1.5, 2.5], "v": [7.0, 7.0, 8.0]}


@pytest.mark.parametrize("name", [None, "patient", "other"])
@pytest.mark.parametrize("index", [pd.RangeIndex(101, 107, 2), pd.Index([9, 2, 4]), pd.Index(["p", "q", "r"])])
def test_the_index_of_pandas_is_the_key(path, index, name):
    pd.DataFrame(FEATURES, index.rename(name)).to_parquet(path)
    assert values(read_table(path, key="patient")) == {"patient": list(map(str, index)), **FEATURES}
    assert list(read_table(path, text=[name] if name else [])) == [name] * bool(name) + ["u", "v"]


@pytest.mark.parametrize("index", [None, [5, 3, 8]])
def test_a_first_column_of_names_is_the_key_beside_row_numbers(path, index):
    pd.DataFrame({"name": list("pqr"), **FEATURES}, index).to_parquet(path)
    assert values(read_table(path, key="id")) == {"id": list("pqr"), **FEATURES}


@pytest.mark.parametrize("index", [None, [5, 3, 8]])
def test_a_first_column_that_may_be_a_feature_is_no_key(path, index):
    pd.DataFrame({"count": [3, 8, 5], **FEATURES}, index).to_parquet(path)
    with pytest.raises(InputError, match="its index or the column 'count'"):
        read_table(path, key="id")
    assert list(read_table(path, key="count")["count"]) == ["3", "8", "5"]


def test_a_folder_has_the_columns_and_the_ranges_of_all_its_parts(path):
    path.mkdir()
    pd.DataFrame({"x": [1, 2], "note": None}, pd.RangeIndex(10, 12, name="id")).to_parquet(path / "0.parquet")
    pd.DataFrame({"late": [5], "x": [2.5], "note": "a"}, pd.Index([3], name="id")).to_parquet(path / "1.parquet")
    expected = {"id": ["10", "11", "3"], "x": [1, 2, 2.5], "note": [None, None, "a"], "late": [None, None, 5]}
    assert values(read_table(path, key="id")) == expected
    pd.DataFrame({"x": ["many"]}).to_parquet(path / "2.parquet")
    with pytest.raises(InputError, match=r"parts disagree.* x "):
        read_table(path)


def commit(path, version, *actions):
    (path / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


SCHEMA = {"schemaString": json.dumps({"fields": [{"name": "x"}, {"name": "site"}]}), "partitionColumns": ["site"]}
PARTS = [{"path": f"site=a%20b/{k}.parquet"} for k in range(4)]


@pytest.fixture
def delta(path):
    (path / "_delta_log").mkdir(parents=True)
    (path / "site=a b").mkdir()
    for k in range(4):  # the last was never committed
        pq.write_table(pa.table({"x": [k + 0.5]}), path / "site=a b" / f"{k}.parquet")
    commit(path, 0, {"metaData": SCHEMA}, {"add": PARTS[0]}, {"add": PARTS[1]})
    commit(path, 1, {"add": PARTS[2]}, {"remove": PARTS[0]})
    return path


def test_a_delta_table_is_what_its_log_says(delta):
    expected = {"x": [1.5, 2.5], "site": ["a b", "a b"]}
    assert values(read_table(delta)) == expected
    (delta / "_delta_log" / f"{0:020}.json").unlink()
    with pytest.raises(InputError, match="lacks version 0"):
        read_table(delta)
    checkpoint = pa.table({"metaData": [SCHEMA, None, None], "add": [None, *PARTS[:2]]})
    pq.write_table(checkpoint, delta / "_delta_log" / f"{0:020}.checkpoint.parquet")
    assert values(read_table(delta)) == expected


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"add": PARTS[1] | {"deletionVector": {"cardinality": 1}}}, "deletion vectors"),
        ({"metaData": SCHEMA | {"configuration": {"delta.columnMapping.mode": "name"}}}, "column mapping"),
        ({"add": {"path": "/elsewhere/site=a/0.parquet"}}, "outside its folder"),
        ({"add": {"size": 1}}, "log is damaged"),
    ],
)
def test_a_delta_log_that_cannot_be_followed_is_refused(delta, action, message):
    commit(delta, 2, action)
    with pytest.raises(InputError, match=message):
        read_table(delta)


@pytest.mark.parametrize("mark", [".hoodie/hoodie.properties", "metadata/v1.metadata.json", "_delta_log/0.json"])
def test_the_files_of_a_logged_table_are_no_plain_folder(path, mark):
    for folder in (path / "data", (path / mark).parent):
        folder.mkdir(parents=True)
    (path / mark).touch()
    pd.DataFrame(FEATURES).to_parquet(path / "data" / "0.parquet")
    with pytest.raises(InputError, match="may hold deleted rows"):
        read_table(path / "data")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("CC(=O)O\tacetic acid\tactive\nC#N\tbatch #3\tnot active\n", ["acetic acid", "batch #3"]),
        ("CC(=O)O acetic acid\tactive\t0.3\nC#N\t\tnot active\t1\n", ["acetic acid", None]),
        ("# two\nCC(=O)O |$a b;;;$|\tm1\tactive\n  # C\nC#N\t|^1:0|\tm2\tnot active # sure\n", ["m1", "m2"]),
    ],
)
def test_the_fields_of_smiles(tmp_path, text, ids):
    (tmp_path / "m.smi").write_text(text)
    expected = {"id": ids, "label": ["active", "not active"], "smiles": ["CC(=O)O", "C#N"]}
    assert values(read_table(tmp_path / "m.smi", target="label", text=["id"])) == expected


def test_spaces_that_may_lie_within_a_name_are_refused(tmp_path):
    (tmp_path / "m.smi").write_text("CCO |c:1| ethanol active\nCC(=O)O acetic acid active\n")
    with pytest.raises(InputError, match=r"line 2, 'acetic acid active'.*tabs"):
        read_table(tmp_path / "m.smi", target="label")


def test_fasta_keeps_its_case(path):
    path.write_text(">a 1\nACgt\nnN\n")
    assert list(read_table(path)["sequence"]) == ["ACgtnN"]


def test_an_arff_comment_needs_no_space(path):
    path.write_text("@relation r\n@attribute c {p,'5%'}%{q}\n@attribute s string\n@data\np,p% it's\n'5%','a%'%'b'\n")
    assert values(read_table(path)) == {"c": ["p", "5%"], "s": ["p", "a%"]}


GRAPHML = """<graphml {}>
<key id="y" for="graph" attr.name="label" attr.type="string"><default>no</default></key>
<key id="colour"><default>red</default></key>
<key id="n" for="node" attr.name="label" attr.type="string"><default/></key>
<key id="w" for="edge" attr.name="weight" attr.type="double"><default/></key>
<graph id="g" edgedefault="undirected"><data key="y">yes</data>
  <node id="a"><data key="n">C</data></node>
  <node id="b"><graph edgedefault="undirected"><data key="y">inner</data>
    <node id="c"><data key="colour">blue</data><graph><node id="d"/></graph></node><edge source="c" target="d"/>
  </graph></node>
  <edge source="a" target="c"><data key="w">2</data></edge>
</graph>
<graph id="h" edgedefault="directed"><node id="a"/></graph>
</graphml>"""


@pytest.mark.parametrize("namespace", ["", 'xmlns="http://graphml.graphdrawing.org/xmlns"'])
def test_graphml_defaults_and_nested_graphs(path, namespace):
    path.write_text(GRAPHML.format(namespace))
    frame = read_table(path, target="label")
    assert list(frame["label"]) == ["yes", "no"] and list(frame["colour"]) == ["red", "red"]
    graph = frame["graph"][0]
    assert dict(graph.nodes(data="label", default="")) == {"a": "C", "b": "", "c": "", "d": ""}
    assert nx.get_node_attributes(graph, "colour") == {"a": "red", "b": "red", "c": "blue", "d": "red"}
    assert sorted(graph.edges(data="colour")) == [("a", "c", "red"), ("c", "d", "red")]


def test_one_of_several_targets_of_a_tudataset_must_be_chosen(path):
    path.mkdir()
    for name, text in {
        "A": "1, 2\n",
        "graph_indicator": "1\n1\n2\n",
        "graph_attributes": "0.5, 7.5\n1.5, 9.5\n",
    }.items():
        (path / f"T_{name}.txt").write_text(text)
    with pytest.raises(InputError, match="Choose from: 'label_1', 'label_2'"):
        read_table(path, target="label")
    frame = read_table(path, target="label_2")
    assert list(frame) == ["label_2", "graph"] and list(np.asarray(frame["label_2"], float)) == [7.5, 9.5]
    assert list(read_table(path, key="id")) == ["id", "graph"]
    (path / "T_graph_labels.txt").write_text("1\n2\n")
    assert list(read_table(path)) == ["id", "label", "attribute_1", "attribute_2", "graph"]
    assert list(read_table(path, target="label")) == ["label", "graph"]
