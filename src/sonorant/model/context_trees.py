"""Decision trees that give the same states as a table of every context."""

from collections.abc import Sequence

import numpy as np

from sonorant.model.hmms import LEAF, PLACE_COLUMN, Place, Tree
from sonorant.types import Array

_COLUMNS = {3: PLACE_COLUMN, 2: 0, 1: 2}  # of a context, by the axes that a table has left


class TreeBuilder:
    """Equal parts of the tables share their nodes, and each state has one leaf.

    Until `finish`, a leaf is known as its state, and the nth inner node as -1 - n.
    """

    def __init__(self, unit_count: int) -> None:
        self._width = max(unit_count, len(Place))
        self._inner: list[tuple[int, int, int, int]] = []
        self._questions: dict[tuple[bool, bytes], int] = {}
        self._known: dict[tuple[int, bytes], int] = {}

    def add(self, table: Array) -> int:
        """The root for a table of states by (place, left, right)."""
        key = table.ndim, table.tobytes()
        if key not in self._known:
            if table.min() == table.max():
                return int(table.min())
            parts = table.tolist() if table.ndim == 1 else [self.add(part) for part in table]
            nodes = np.array(parts)
            self._known[key] = self._choice(_COLUMNS[table.ndim], nodes, sorted(set(parts)))
        return self._known[key]

    def _choice(self, column: int, nodes: Array, among: list[int]) -> int:
        """The node that leads each value to its own of `nodes`, by halving."""
        if len(among) == 1:
            return among[0]
        low, high = among[: len(among) // 2], among[len(among) // 2 :]
        members = np.zeros(self._width, np.bool_)
        members[: len(nodes)] = nodes <= low[-1]
        key = column == PLACE_COLUMN, members.tobytes()
        question = self._questions.setdefault(key, len(self._questions))
        yes, no = self._choice(column, nodes, low), self._choice(column, nodes, high)
        self._inner.append((column, question, yes, no))
        return -len(self._inner)

    def finish(self, roots: Sequence[Sequence[int]], state_count: int) -> Tree:
        """`roots` has a row for each unit. Nodes come before their children."""
        count, nodes = len(self._inner), np.array(self._inner[::-1], np.int32).reshape(-1, 4)
        nodes[:, 2:] += count
        leaves = np.full((state_count, 4), LEAF, np.int32)
        leaves[:, 1] = np.arange(state_count)
        table = np.full((len(roots), max(map(len, roots))), -1, np.int32)
        for row, own in zip(table, roots, strict=True):
            row[: len(own)] = np.add(own, count)
        questions = np.frombuffer(b"".join(members for _, members in self._questions), np.bool_)
        return Tree(
            table, np.concatenate([nodes, leaves]), questions.reshape(-1, self._width).copy()
        )
