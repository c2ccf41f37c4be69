"""From a network with empty arcs and choices to a deterministic automaton that sums to one."""

from collections import defaultdict

import numpy as np

from sonorant.search.backoff import BackoffAutomaton

EMPTY = -1
START, FINAL = 0, 1
MAX_STEPS = 1_000_000

# Loops that read the same words with different weights have no exact deterministic form. So a
# set of nodes gets this many states, one for each balance between them, and then the nearest.
_MOST_BALANCES = 16
_NEGLIGIBLE = 1e-9
_MOST_IDLE_ROUNDS = 500
_LEAST_MASS = 1e-100

Arc = tuple[int, int, float]  # label, target and probability
_Masses = dict[int, float]


class TooLargeError(Exception):
    """The automaton takes more than MAX_STEPS to build."""


def determinise(network: list[list[Arc]]) -> BackoffAutomaton | None:
    """`network` lists each node's arcs. None if no path leads from START to FINAL."""
    network = _trimmed(network)
    return _Subsets(network).automaton() if network[START] else None


def _trimmed(network: list[list[Arc]]) -> list[list[Arc]]:
    """Without dead ends or nodes that merely pass on, and with each node's arcs summing to one."""
    sources = defaultdict(list)
    for node, arcs in enumerate(network):
        for _, target, _ in arcs:
            sources[target].append(node)
    alive, queue = {FINAL}, [FINAL]
    for node in queue:
        queue += (new := set(sources[node]) - alive)
        alive |= new
    network = [[arc for arc in arcs if arc[1] in alive] for arcs in network]
    onward: dict[int, int] = {}
    for node in queue:  # nearest to the end first, so that a node's successor is settled
        passes = len(network[node]) == 1 and network[node][0][0] == EMPTY
        onward[node] = onward[network[node][0][1]] if passes else node
    totals = [sum(arc[2] for arc in arcs) for arcs in network]
    return [
        [(label, onward[target], probability / total) for label, target, probability in arcs]
        for arcs, total in zip(network, totals, strict=True)
    ]


class _Subsets:
    def __init__(self, network: list[list[Arc]]) -> None:
        self._empty = [[arc for arc in arcs if arc[0] == EMPTY] for arcs in network]
        self._spoken = [[arc for arc in arcs if arc[0] != EMPTY] for arcs in network]
        self._states: list[_Masses] = []
        self._by_nodes: dict[frozenset[int], list[int]] = defaultdict(list)
        self._steps = 0

    def automaton(self) -> BackoffAutomaton:
        self._state({START: 1.0})
        offsets, labels, probabilities, targets, finals = [0], [], [], [], []
        for masses in self._states:  # which grows meanwhile
            reached = self._closure(masses)
            after: dict[int, _Masses] = defaultdict(lambda: defaultdict(float))
            for node, mass in reached.items():
                self._spend(len(self._spoken[node]))
                for label, target, probability in self._spoken[node]:
                    after[label][target] += max(mass * probability, _LEAST_MASS)
            sums = {label: sum(after[label].values()) for label in sorted(after)}
            total = sum(sums.values()) + reached.get(FINAL, 0)
            for label, mass in sums.items():
                labels.append(label)
                probabilities.append(mass / total)
                targets.append(self._state({n: m / mass for n, m in after[label].items()}))
            offsets.append(len(labels))
            finals.append(reached.get(FINAL, 0) / total)
        with np.errstate(divide="ignore"):
            return BackoffAutomaton(
                np.array(offsets, np.int32),
                np.array(labels, np.int32),
                np.log(probabilities).astype(np.float32),
                np.array(targets, np.int32),
                np.full(len(finals), -1, np.int32),
                np.zeros(len(finals), np.float32),
                np.log(finals).astype(np.float32),
                0,
            )

    def _state(self, masses: _Masses) -> int:
        alike = self._by_nodes[frozenset(masses)]
        self._spend(len(masses) * len(alike))
        if alike:
            distance, nearest = min(
                (max(abs(self._states[s][n] - m) / m for n, m in masses.items()), s) for s in alike
            )
            if distance < 1e-6 or len(alike) == _MOST_BALANCES:
                return nearest
        alike.append(len(self._states))
        self._states.append(masses)
        return alike[-1]

    def _closure(self, masses: _Masses) -> _Masses:
        """The mass that reaches each node by empty arcs, which may form loops."""
        reached: _Masses = defaultdict(float)
        idle = 0
        while masses and idle < _MOST_IDLE_ROUNDS:
            known = len(reached)
            passed: _Masses = defaultdict(float)
            for node, mass in masses.items():
                self._spend(1 + len(self._empty[node]))
                reached[node] += max(mass, _LEAST_MASS)
                if mass >= _NEGLIGIBLE * reached[node] or reached[node] == _LEAST_MASS:
                    for _, target, probability in self._empty[node]:
                        passed[target] += mass * probability
            masses, idle = passed, idle + (len(reached) == known)
        return reached

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooLargeError
