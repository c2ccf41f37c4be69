"""The flat form to which first-pass language models compile."""

from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Floats, Ints

SENTENCE_BREAK = -2  # in place of a token: one sentence ends, and the next begins


class BackoffAutomaton(NamedTuple):
    """A deterministic automaton over token ids. All weights are natural logarithms."""

    offsets: Ints  # the arcs of state s are offsets[s]:offsets[s + 1], sorted by label
    labels: Ints
    weights: Floats
    targets: Ints
    backoff_states: Ints  # where to look when a state has no arc for a token; -1 for nowhere
    backoff_weights: Floats
    final_weights: Floats  # of ending in each state, with any backing off included
    start: int


@kernel
def follow(automaton: BackoffAutomaton, state: int, label: int) -> tuple[float, int]:
    """The weight of `label` in `state` and the state after it, or minus infinity and -1."""
    weight = 0.0
    while state >= 0:
        low, end = automaton.offsets[state], automaton.offsets[state + 1]
        high = end
        while low < high:
            middle = (low + high) >> 1
            if automaton.labels[middle] < label:
                low = middle + 1
            else:
                high = middle
        if low < end and automaton.labels[low] == label:
            return weight + automaton.weights[low], int(automaton.targets[low])
        weight += automaton.backoff_weights[state]
        state = automaton.backoff_states[state]
    return -np.inf, -1


@kernel
def step(automaton: BackoffAutomaton, state: int, label: int) -> tuple[float, int]:
    """As `follow`, where the label may also be a SENTENCE_BREAK."""
    if label == SENTENCE_BREAK:
        return float(automaton.final_weights[state]), automaton.start
    return follow(automaton, state, label)
