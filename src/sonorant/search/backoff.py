"""The flat form to which first-pass language models compile."""

from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.search.sorted_runs import first_from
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
        end = automaton.offsets[state + 1]
        arc = first_from(automaton.labels, automaton.offsets[state], end, label)
        if arc < end and automaton.labels[arc] == label:
            return weight + automaton.weights[arc], int(automaton.targets[arc])
        weight += automaton.backoff_weights[state]
        state = automaton.backoff_states[state]
    return -np.inf, -1


@kernel
def step(automaton: BackoffAutomaton, state: int, label: int) -> tuple[float, int]:
    """As `follow`, where the label may also be a SENTENCE_BREAK."""
    if label == SENTENCE_BREAK:
        return float(automaton.final_weights[state]), automaton.start
    return follow(automaton, state, label)
