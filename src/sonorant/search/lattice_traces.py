"""From the traces that tokens left to a lattice.

Boundaries become nodes. A meeting joins two pasts to one future, so the links into a boundary
are all the ways back from it, through meetings, to an earlier boundary.
"""

import numpy as np

from sonorant.jit import kernel
from sonorant.search.backoff import BackoffAutomaton, step
from sonorant.search.lattice import NO_WORD, Lattice
from sonorant.search.passing import BOUNDARY, MEETING, Network
from sonorant.types import Array, Doubles, Floats, Ints


def lattice_of_traces(
    network: Network, traces: Array, tokens: Array, finals: Floats, ceiling: Doubles, beam: float
) -> Lattice:
    """`tokens` end the utterance, with the language model's `finals`."""
    scale, end = network.language_weight, len(traces)
    if not len(tokens):  # every path died
        tokens, finals = np.zeros(1, tokens.dtype), np.zeros(1, np.float32)
    totals = tokens["score"].astype(np.float64) - tokens["ahead"] + scale * finals
    found = np.array(_links(traces, tokens["trace"].copy(), totals.max() - totals, beam))
    sources, targets, labels = found[:, :3].T.astype(np.int32, order="C")
    inner, token = targets < end, np.maximum(targets - end, 0)
    arrivals = np.where(inner, traces["score"][targets * inner], totals[token])
    weights = arrivals - found[:, 3] - traces["score"][sources]
    words = np.where(labels >= 0, network.words[labels], NO_WORD).astype(np.int32)
    language = _language(network.model, traces["history"][sources], words)
    language += np.where(inner, 0, finals[token])
    targets = np.minimum(targets, end)

    order = np.lexsort((-weights, words, targets, sources))
    keys = np.stack([sources, targets, words])[:, order]
    order = order[np.diff(keys, prepend=-2).any(axis=0)]  # the best of links that are alike
    nodes, numbers = np.unique([sources[order], targets[order]], return_inverse=True)
    frames = np.append(traces["frame"][nodes[:-1]], len(ceiling) - 1).astype(np.int32)
    sources, targets = numbers.reshape(2, -1).astype(np.int32)
    acoustic = (weights - scale * language)[order]
    acoustic += ceiling[frames[targets]] - ceiling[frames[sources]]
    links = sources, targets, words[order], labels[order], acoustic, language[order]
    return Lattice(frames, *links, scale, ceiling).pruned(beam)


@kernel
def _links(
    traces: Array, lasts: Ints, losses: Doubles, beam: float
) -> list[tuple[float, float, float, float]]:
    """Each link's source, target, label, and what it loses against the best way to its target.

    The last tokens count as boundaries after all the traces.
    """
    count = len(traces)
    slack = np.full(count + len(lasts), np.inf)  # of the best path through each boundary
    for token in range(len(lasts)):
        slack[count + token] = losses[token]
    visits, least = np.full((count, 2), -1, np.int32), np.empty(count)
    links = [(0.0, 0.0, 0.0, 0.0) for _ in range(0)]
    for target in range(len(slack) - 1, 0, -1):
        if slack[target] > beam:
            continue
        first = lasts[target - count] if target >= count else traces[target].before
        stack = [(np.int64(first), np.int64(NO_WORD), 0.0)]
        while stack:
            at, label, loss = stack.pop()
            if visits[at, 0] == target and visits[at, 1] == label and least[at] <= loss:
                continue
            visits[at, 0], visits[at, 1], least[at] = target, label, loss
            trace = traces[at]
            if trace.kind == BOUNDARY:
                links.append((float(at), float(target), float(label), loss))
                slack[at] = min(slack[at], slack[target] + loss)
                continue
            if trace.kind != MEETING:
                label = np.int64(trace.kind)
            elif slack[target] + loss + trace.score <= beam:
                stack.append((np.int64(trace.frame), label, loss + trace.score))
            stack.append((np.int64(trace.before), label, loss))
    return links


@kernel
def _language(model: BackoffAutomaton, histories: Ints, words: Ints) -> Doubles:
    weights = np.zeros(len(words))
    for link in range(len(words)):
        if words[link] != NO_WORD:
            weights[link] = step(model, histories[link], words[link])[0]
    return weights
