"""Bracketed trees."""

import re
from collections.abc import Iterator

from dmckp.io.request import Request, quoted

_TOKEN = re.compile(r"[()]|[^\s()]+")
_START = re.compile(r"\s*([^\s(),;]+\s+)?\(\s*[^\s(),;]*\s*(\(|[^\s()]+\s*[()])")


def nodes_of(text: str) -> tuple[list[int], list[str]]:
    """For each node, how far back its parent is; and its label. Raises ValueError. A leaf's brackets are optional."""
    distances, labels, parents, tokens = list[int](), list[str](), list[int](), _TOKEN.findall(text)
    for k, token in enumerate(tokens):
        if token == ")" and not parents:
            raise ValueError("it closes a bracket that is not open")
        if token == ")":
            parents.pop()
        elif token != "(" and k and tokens[k - 1] == "(":
            labels[-1] = token
        elif labels and not parents:
            raise ValueError("some of it lies outside the root's brackets")
        else:
            distances.append(len(labels) - parents[-1] if parents else 0)
            parents += [len(labels)] * (token == "(")
            labels.append("" if token == "(" else token)
    if parents:
        raise ValueError("a bracket is never closed")
    if labels[:1] == [""] and not any(distance == k for k, distance in enumerate(distances) if k > 1):
        return [0, *distances[2:]][: len(labels) - 1], labels[1:]  # the Penn Treebank's outer brackets
    return distances, labels


def looks_like_tree(text: str) -> bool:
    return text.lstrip().startswith("(") and bool(_START.match(text)) and text.count("(") > 1


def looks_like_trees(lines: list[str]) -> bool:
    """A header above them, or a separator after them, makes it a table."""
    first = [line for line in lines[:20] if line.strip()][:2]
    is_whole = bool(first) and (first[0].rstrip().endswith(")") or first[0].count("(") > first[0].count(")"))
    return is_whole and bool(_START.match(" ".join(first))) and "(" in first[0] and "".join(first).count("(") > 2


def read_trees(lines: list[str], request: Request) -> Iterator[tuple[int, str, str]]:
    """Each tree's first line, the label before it, and its text. A line that is indented may continue one."""
    first, text = 0, ""
    for number, line in enumerate([*lines, "end"], 1):
        if text and line[:1].strip() and line[0] != ")":
            label, bracket, rest = text.partition("(")
            try:
                if not bracket:
                    raise ValueError("it has no bracket")
                nodes_of(bracket + rest)
            except ValueError as reason:
                raise request.error(f"Line {first} ({quoted(text)}) is no tree: {reason}. Correct it.") from None
            yield first, label.strip(), bracket + rest
            text = ""
        elif text and text.count("(") == text.count(")") > 0 and line.strip().startswith("("):
            raise request.error(
                f"Line {number} is indented, but the tree of line {first} has ended. Check its brackets."
            )
        if line.strip():
            first, text = first if text else number, f"{text} {line.strip()}".strip()
