"""Graphs: TUDataset folders and GraphML."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring

import networkx as nx
import numpy as np
import pandas as pd
from networkx.readwrite.graphml import GraphMLReader

from dmckp.errors import InputError
from dmckp.io.columns import spell
from dmckp.io.content import read_blocks, text_lines, whole
from dmckp.io.records import table_of
from dmckp.io.request import Request, quoted
from dmckp.io.structures import numbered

_NS = f"{{{GraphMLReader.NS_GRAPHML}}}"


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
    targets: dict[str, list[str]] = {}
    for name in ("graph_labels", "graph_attributes"):
        if part(name).path.exists():
            height = len(next(iter(targets.values()), ()))
            rows = optional(name, height, float, None) if height else _numbers(part(name), float, None)
            targets |= _named_targets("attribute" if targets else "label", rows or [])
    count = len(next(iter(targets.values()))) if targets else min(max(owners), len(owners))
    graphs = [nx.Graph() for _ in range(count)]
    labels = optional("node_labels", len(owners), int, None)
    vectors = optional("node_attributes", len(owners), float, None)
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
    if request.target in targets or (request.key and not request.target):  # the other targets are no features
        targets = {name: own for name, own in targets.items() if name in (request.target, *request.text)}
    return table_of({"id": numbered(count)} | targets, "graph", graphs, None, request)


def _named_targets(stem: str, rows: list[list[float]]) -> dict[str, list[str]]:
    """One of several has its number, so that it must be chosen."""
    columns = [list(map(spell, column)) for column in zip(*rows, strict=True)]
    return {stem if len(columns) == 1 else f"{stem}_{k}": column for k, column in enumerate(columns, 1)}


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
    paths = sorted(request.path.glob("*.graphml")) if request.path.is_dir() else [request.path]
    named = [pair for path in paths for pair in _graphs_in(replace(request, path=path))]
    if not named:
        raise request.error("It holds no graph. Check that it is GraphML.")
    ids, graphs = zip(*named, strict=True)
    names = [name for graph in graphs for name, value in graph.graph.items() if not isinstance(value, dict)]
    data = {name: [spell(graph.graph.get(name, "")) for graph in graphs] for name in dict.fromkeys(names)}
    return table_of({"id": ids} | data, "graph", graphs, None, request)


def _graphs_in(request: Request) -> list[tuple[str, Any]]:
    try:
        root = fromstring(whole(read_blocks(request), request))
        _normalise(root)
        keys, elements = GraphMLReader().find_graphml_keys(root)[0], root.findall(f"{_NS}graph")
        graphs = [GraphMLReader().make_graph(element, keys, {}) for element in elements]
    except ParseError as error:
        reason = str(error).partition(":")[0]
        raise request.error(f"Line {error.position[0]} is not valid XML ({reason}). Correct it.") from None
    except InputError:
        raise
    except (nx.NetworkXError, ValueError, KeyError) as error:
        raise request.error(f"It is not valid GraphML ({error}). Correct it.") from None
    ids = [element.get("id") or str(k + 1) for k, element in enumerate(elements)]
    return list(zip([request.path.stem] if len(graphs) == 1 else ids, graphs, strict=True))


def _normalise(root: Element) -> None:
    """Spell out what GraphML leaves implicit and networkx would miss: the namespace, nesting and defaults."""
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else _NS + element.tag
    for graph in root.findall(f"{_NS}graph"):
        _flatten(graph)
    for key in root.findall(f"{_NS}key"):
        name = key.attrib["id"]
        key.attrib = {"attr.name": name, "attr.type": "string", "for": "all"} | key.attrib
        if (default := key.find(f"{_NS}default")) is None:
            continue
        key.remove(default)
        for tag in ("graph", "node", "edge") if key.attrib["for"] == "all" else [key.attrib["for"]]:
            for element in list(root.iter(_NS + tag)):
                if all(data.get("key") != name for data in element.findall(f"{_NS}data")):
                    SubElement(element, f"{_NS}data", key=name).text = default.text


def _flatten(graph: Element) -> None:
    """The nodes and edges of a graph within a node or an edge belong to the outermost graph."""
    for owner in graph.findall(f".//{_NS}graph/.."):
        owner.attrib.pop("yfiles.foldertype", None)  # or networkx would look for the inner graph
        for inner in owner.findall(f"{_NS}graph"):
            owner.remove(inner)
            if direction := inner.get("edgedefault"):
                for edge in inner.findall(f"{_NS}edge"):
                    edge.attrib.setdefault("directed", str(direction == "directed").lower())
            graph.extend(child for child in inner if child.tag != f"{_NS}data")
