"""Graphs: TUDataset folders and GraphML."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import pandas as pd
from networkx.readwrite.graphml import GraphMLReader

from dmckp.io.columns import spell
from dmckp.io.content import read_blocks, text_lines, whole
from dmckp.io.records import table_of
from dmckp.io.request import Request, quoted
from dmckp.io.structures import numbered


def read_tudataset(request: Request) -> pd.DataFrame:
    """The format of Morris et al. (2020). Nodes get the attributes "label" and "attributes", and edges "label"."""
    if len(found := sorted(request.path.glob("*_A.txt"))) != 1:
        raise request.error(f"A TUDataset folder has one file NAME_A.txt, but this has {len(found)}. Check the path.")

    def part(name: str) -> Request:
        return replace(request, path=found[0].with_name(found[0].name.replace("_A.txt", f"_{name}.txt")))

    def optional(name: str, count: int, parse: Callable[[str], Any], width: int | None) -> list[Any] | None:
        rows = _numbers(part(name), parse, width) if part(name).path.exists() else None
        if rows is not None and len(rows) != count:
            raise part(name).error(f"It has {len(rows):,} lines, where the other files call for {count:,}. Correct it.")
        return rows

    owners = [row[0] for row in _numbers(part("graph_indicator"), int, 1)]
    edges = _numbers(part("A"), int, 2) if found[0].stat().st_size else []
    target = next((name for name in ("graph_labels", "graph_attributes") if part(name).path.exists()), None)
    targets = [spell(row[0]) for row in _numbers(part(target), float, None)] if target else None
    count = len(targets) if targets else min(max(owners), len(owners))
    graphs = [nx.Graph() for _ in range(count)]
    labels, vectors = (
        optional("node_labels", len(owners), int, None),
        optional("node_attributes", len(owners), float, None),
    )
    for k, owner in enumerate(owners):
        if not 1 <= owner <= count:
            raise part("graph_indicator").error(
                f"Line {k + 1} names graph {owner}, but there are {count:,}. Correct it."
            )
        data = {"label": " ".join(map(str, labels[k]))} if labels else {}
        graphs[owner - 1].add_node(k + 1, **data, **({"attributes": vectors[k]} if vectors else {}))
    bonds = optional("edge_labels", len(edges), int, 1)
    for k, (u, v) in enumerate(edges):
        if not (1 <= u <= len(owners) and 1 <= v <= len(owners)) or owners[u - 1] != owners[v - 1]:
            raise part("A").error(f"Line {k + 1} joins {u} and {v}, which are no two nodes of one graph. Correct it.")
        graphs[owners[u - 1] - 1].add_edge(u, v, **({"label": str(bonds[k][0])} if bonds else {}))
    if vectors and not request.follows_training:
        request.note("Its nodes have numbers, which count only with weisfeiler-lehman(attributes='attributes').")
    return table_of({"id": numbered(count)} | ({"label": targets} if targets else {}), "graph", graphs, None, request)


def _numbers(request: Request, parse: Callable[[str], Any], width: int | None) -> list[list[Any]]:
    rows: list[list[Any]] = []
    for number, line in enumerate(text_lines(read_blocks(request), request), 1):
        try:
            rows.append([parse(field) for field in line.replace(",", " ").split()])
            if len(rows[-1]) != (width := width or len(rows[0]) or 1) or not np.isfinite(sum(rows[-1])):
                raise ValueError
        except ValueError:
            wanted = f"{width or 'only'} {'whole ' * (parse is int)}number{'s' * (width != 1)}"
            raise request.error(f"Line {number} ({quoted(line)}) must hold {wanted}. Correct it.") from None
    return rows


def read_graphml(request: Request) -> pd.DataFrame:
    """A file of graphs, or a folder of such files. A graph's own data become columns."""
    named: list[tuple[str, Any]] = []
    for path in sorted(request.path.glob("*.graphml")) if request.path.is_dir() else [request.path]:
        named += _graphs_in(path, replace(request, path=path))
    if not named:
        raise request.error("It holds no graph. Check that it is GraphML.")
    ids, graphs = zip(*named, strict=True)
    names = dict.fromkeys(
        name for graph in graphs for name, value in graph.graph.items() if not isinstance(value, dict)
    )
    data = {name: [spell(graph.graph.get(name, "")) for graph in graphs] for name in names}
    return table_of({"id": ids} | data, "graph", graphs, None, request)


def _graphs_in(path: Path, request: Request) -> list[tuple[str, Any]]:
    reader = GraphMLReader()
    try:
        graphs = list(reader(string=whole(read_blocks(request), request)))
    except ParseError as error:
        reason = str(error).partition(":")[0]
        raise request.error(f"Line {error.position[0]} is not valid XML ({reason}). Correct it.") from None
    except (nx.NetworkXError, ValueError, KeyError) as error:
        raise request.error(f"It is not valid GraphML ({error}). Correct it.") from None
    for graph in graphs:  # networkx leaves defaults to its user
        for _, data in graph.nodes(data=True):
            data.update(graph.graph["node_default"] | data)
        for *_, data in graph.edges(data=True):
            data.update(graph.graph["edge_default"] | data)
    ids = [element.get("id") or str(k + 1) for k, element in enumerate(reader.xml.findall("{*}graph"))]
    return list(zip([path.stem] if len(graphs) == 1 else ids, graphs, strict=False))
