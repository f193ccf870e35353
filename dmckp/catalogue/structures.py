"""The benchmark datasets of graphs, sequences and trees, in the forms in which they are published."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dmckp.data.readers import ReadOptions, read_table
from dmckp.io.content import read_blocks, text_lines
from dmckp.io.request import Request


def read_structures(form: str, paths: list[Path]) -> pd.DataFrame:
    """The columns label and the objects. The files follow one another."""
    name, read = FORMS[form]
    labels, objects = zip(*(pair for path in paths for pair in read(Request(path, ReadOptions()))), strict=True)
    return pd.DataFrame({"label": labels, name: np.fromiter(objects, object, len(objects))})


def _fasta(request: Request) -> Iterator[tuple[str, str]]:
    """Small letters only mark repeats, which the published results ignore."""
    frame = read_table(request.path, ReadOptions("fasta"), target="label")
    return zip(frame["label"], map(str.upper, frame["sequence"]), strict=True)


def _kelp(request: Request) -> Iterator[tuple[str, str]]:
    """Of the trees on a line, the one that KeLP's example uses: that centred on grammatical relations."""
    for number, line in enumerate(text_lines(read_blocks(request), request), 1):
        if not (found := re.match(r"(\S+) .*\|BT:grct\|(.*?)\|ET\|", line)):
            raise request.error(f"line {number} has no tree")
        yield found[1], found[2].strip()


def _neighbours(request: Request) -> Iterator[tuple[str, object]]:
    """Line 1 counts the graphs. Each starts with "nodes class", then "label degree neighbours..." for each node."""
    import networkx as nx

    lines = (line.split() for line in text_lines(read_blocks(request), request)[1:])
    try:
        for size, label in lines:
            graph = nx.Graph()
            for node, (own, degree, *rest) in zip(range(int(size)), lines, strict=False):
                graph.add_node(node, label=own)
                graph.add_edges_from((node, int(other)) for other in rest[: int(degree)])
            yield label, graph
    except ValueError:
        raise request.error("a line is no graph's or node's") from None


FORMS = {"fasta": ("sequence", _fasta), "kelp": ("tree", _kelp), "neighbours": ("graph", _neighbours)}
