"""Datasets that need no file: those that follow from their rules, and those that scikit-learn ships with."""

from itertools import product

import numpy as np

LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))
MONKS_VALUE_COUNTS = (3, 3, 2, 3, 4, 2)
LOADERS = {"iris": "load_iris", "wine": "load_wine", "digits": "load_digits", "cancer": "load_breast_cancer"}


def read_bundled(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The feature values and class names of scikit-learn's copy."""
    from sklearn import datasets  # slow to import

    bunch = getattr(datasets, LOADERS[name])()
    return bunch.data, bunch.target_names[bunch.target].astype(str)


def generate(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The feature values and class names of a generated dataset."""
    return _tic_tac_toe() if name == "tic-tac-toe" else _monks(name)


def _monks(name: str) -> tuple[np.ndarray, np.ndarray]:
    robots = list(product(*(range(1, count + 1) for count in MONKS_VALUE_COUNTS)))
    labels = ["positive" if _obeys_rule(name, robot) else "negative" for robot in robots]
    return np.array(robots).astype(str), np.array(labels)


def _obeys_rule(name: str, robot: tuple[int, ...]) -> bool:
    head, body, _smiling, holding, jacket, _tie = robot
    return {
        "monks-1": head == body or jacket == 1,
        "monks-2": robot.count(1) == 2,
        "monks-3": (jacket == 3 and holding == 1) or (jacket != 4 and body != 3),
    }[name]


def _tic_tac_toe() -> tuple[np.ndarray, np.ndarray]:
    """Every board on which a game can end when x starts; positive where x has won."""
    winners: dict[str, str] = {}
    boards = {"b" * 9}
    for player in "xoxoxoxox":
        boards = {board[:k] + player + board[k + 1 :] for board in boards for k in range(9) if board[k] == "b"}
        won = {board for board in boards if _has_line(board, player)}
        winners |= dict.fromkeys(won, player)
        boards -= won
    winners |= dict.fromkeys(boards, "b")

    # The published file's order, so that seeded splits are the same with and without it.
    ordered = sorted(winners, key=lambda board: ["xob".index(mark) for mark in winners[board] + board])
    labels = ["positive" if winners[board] == "x" else "negative" for board in ordered]
    return np.array([list(board) for board in ordered]), np.array(labels)


def _has_line(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in LINES)
