"""The decoder's inner loops: tokens pass along arcs, meet, and leave traces.

A token is a node together with a language model state. Its score includes the look-ahead of its
node, which it repays at the word's label. Where the state has no arc for any word below the node,
the token backs off at once. That is exact, and lets tokens meet long before their words end.
"""

from typing import Any, NamedTuple

import numpy as np

from sonorant.jit import inlined, lean_kernel
from sonorant.search.backoff import BackoffAutomaton, step
from sonorant.search.graph import NO_LABEL
from sonorant.search.look_ahead import STEPS_PER_NAT, LookAhead
from sonorant.search.sorted_runs import first_from
from sonorant.types import Array, Floats, Ints

BOUNDARY = -2  # the label of a silent node between words, and the kind of its trace
MEETING = -3  # the kind of trace that keeps the loser of two tokens, for a lattice
INTO_WORD = -3  # in place of an arc's state; the other silent targets are SILENT and BOUNDARY

# `high` is 0 on an arc that leaves the look-ahead as it is.
ARC = np.dtype([("target", "i4"), ("state", "i4"), ("weight", "f4"), ("low", "i4"), ("high", "i4")])
TOKEN = np.dtype(
    [("node", "i4"), ("history", "i4"), ("trace", "i4"), ("score", "f4"), ("ahead", "f4")]
)
# `kind` is a word's label, BOUNDARY or MEETING. At a meeting, `frame` holds the loser's trace and
# `score` what it lost by. `past` is a hash of the last two words and the states after them.
TRACE = np.dtype(
    [(name, "i4") for name in ("kind", "before", "frame", "history", "past")] + [("score", "f4")]
)
GUESS = np.dtype(
    [(name, "i4") for name in ("history", "low", "high", "then")]
    + [("backoff", "f4"), ("ahead", "f4")]
)
FRAME, TRACES, FILLED = 0, 1, 2  # places in `Work.counts`; FILLED has one for each row of tokens
BINS = 128
# While only a fifth of the tokens allowed are alive, the beam grows by up to nearly a half.
_FEW, _USUAL_BINS = 5, 88
_NO_COST = np.iinfo(np.int16).max


class Network(NamedTuple):
    """A graph of words and a language model, packed for the search."""

    offsets: Ints
    arcs: Array
    labels: Ints
    words: Ints  # the model's token for each label
    weights: Floats  # of each label
    model: BackoffAutomaton
    look_ahead: LookAhead
    language_weight: float


class Beams(NamedTuple):
    beam: float  # below the best token
    most_alive: int
    word_share: (
        float  # of the beam, for the tokens that end a word, each of which fans out into many
    )
    lattice_beam: float = 0.0  # 0 keeps only the best path


class Work(NamedTuple):
    tokens: Array  # (2, room): this frame's in row `frame % 2`, and the next frame's
    tables: Ints  # (2, slots): open hashing of those rows
    traces: Array
    guesses: Array  # a direct-mapped cache of look-ahead
    histogram: Ints
    counts: Array


@lean_kernel
def advance(network: Network, beams: Beams, work: Work, scores: Floats, first: int) -> None:
    """Pass the tokens over (states, frames) scores from the `first` frame on, while there is room
    for their traces.

    The tables must be zero. They are not cleared between frames: their entries carry a stamp.
    """
    room, counts = work.tokens.shape[1], work.counts
    for frame in range(first, scores.shape[1]):
        if counts[TRACES] + 2 * room > len(work.traces):
            break
        _pass_frame(network, beams, work, scores[:, frame], 1 + 2 * frame * room)
        counts[FRAME] += 1


@inlined
def _pass_frame(network: Network, beams: Beams, work: Work, emissions: Floats, stamp: int) -> None:
    counts, arcs = work.counts, network.arcs
    now = counts[FRAME] & 1
    emitting, counts[FILLED + 1 - now] = counts[FILLED + now], 0
    best, width = _prune(work.tokens[now], emitting, beams, work.histogram)
    word_width = min(width, beams.word_share * max(width, beams.beam))
    cutoff, word_cutoff = np.float32(best - width), np.float32(best - word_width)
    next_cutoff, next_width = np.float32(-np.inf), np.float32(min(1.05 * width, _widest(beams)))
    index = -1
    while index + 1 < counts[FILLED + now]:  # tokens at silent nodes join the end of the row
        index += 1
        token = work.tokens[now, index]
        node, history, trace, score = token.node, token.history, token.trace, token.score
        if score < cutoff:
            continue
        if index >= emitting and network.labels[node] != NO_LABEL:
            trace = _leave_trace(network, work, token)
        for number in range(np.uint32(network.offsets[node]), np.uint32(network.offsets[node + 1])):
            arc = arcs[number]
            offer, floor, row, done = score + arc.weight, cutoff, now, index
            if arc.state >= 0:
                offer += emissions[np.uint32(arc.state)]
                floor, row, done = next_cutoff, 1 - now, -1
            if offer <= floor:
                continue
            then, ahead = history, token.ahead
            if arc.state == INTO_WORD:
                if offer <= word_cutoff:
                    continue
                guess = _word(network, work.guesses, history, network.labels[arc.target])
                offer, then = offer + guess.ahead - ahead, guess.then
                ahead, floor = np.float32(0), word_cutoff
            elif arc.high:
                guess = _guess(network, work.guesses, history, arc.low, arc.high)
                offer += guess.backoff + guess.ahead - ahead
                if arc.state == BOUNDARY:  # its trace must hold the state in full
                    ahead = guess.backoff + guess.ahead
                else:
                    then, ahead = guess.then, guess.ahead
            if offer <= floor:
                continue
            if arc.state >= 0:
                next_cutoff = max(next_cutoff, offer - next_width)
            since = stamp + (row != now) * work.tokens.shape[1]
            place = _place(work, row, since, arc.target, then)
            _arrive(work, beams, row, since, place, done, arc.target, then, trace, offer, ahead)


@inlined
def _widest(beams: Beams) -> float:
    return beams.beam * BINS / _USUAL_BINS


@inlined
def _prune(tokens: Array, count: int, beams: Beams, histogram: Ints) -> tuple[float, float]:
    """The best score, and the beam that keeps few enough. The best token moves to the front, so
    that the next frame's cutoff is tight from the start."""
    top, best = 0, -np.inf
    for index in range(count):
        if tokens[index].score > best:
            top, best = index, tokens[index].score
    a, b = tokens[0], tokens[top]
    a.node, a.history, a.trace, b.node, b.history, b.trace = (
        b.node, b.history, b.trace, a.node, a.history, a.trace
    )  # fmt: skip
    a.score, a.ahead, b.score, b.ahead = b.score, b.ahead, a.score, a.ahead
    few = beams.most_alive // _FEW
    if count <= few or beams.beam == np.inf:
        return best, _widest(beams)
    for place in range(BINS + 1):
        histogram[place] = 0
    scale = _USUAL_BINS / beams.beam
    for index in range(count):
        histogram[int(min((best - tokens[index].score) * scale, BINS))] += 1
    kept, alive = 1, histogram[0]
    while kept < BINS:
        alive += histogram[kept]
        if alive > (beams.most_alive if kept < _USUAL_BINS else few):
            break
        kept += 1
    return best, kept / scale


@inlined
def _hash(first: int, second: int, size: int) -> int:
    return (first * 0x9E3779B1 + second * 0x85EBCA6B) >> 12 & (size - 1)


@inlined
def _place(work: Work, row: int, stamp: int, node: int, history: int) -> int:
    """The slot of the table that holds this token, or else the free one that should."""
    size = work.tables.shape[1]
    slot = _hash(node, history, size)
    while work.tables[row, np.uint64(slot)] >= stamp:
        held = work.tokens[row, np.uint64(work.tables[row, np.uint64(slot)] - stamp)]
        if held.node == node and held.history == history:
            break
        slot = (slot + 1) & (size - 1)
    return slot


@inlined
def _arrive(
    work: Work,
    beams: Beams,
    row: int,
    stamp: int,
    slot: int,
    done: int,
    node: int,
    history: int,
    trace: int,
    score: float,
    ahead: float,
) -> None:
    """Keep the better of a token and its rival. The row's tokens up to `done` have moved on."""
    place = work.tables[row, np.uint64(slot)] - stamp
    if place >= 0:
        held = work.tokens[row, np.uint64(place)]
        margin = score - held.score
        if held.trace != trace and abs(margin) < beams.lattice_beam:
            if margin <= 0:
                held.trace = _meet(work, held.trace, trace, -margin)
            else:
                trace = _meet(work, trace, held.trace, margin)
        if margin <= 0:
            return
    if place <= done or place < 0:
        place = work.counts[FILLED + row]
        if place == work.tokens.shape[1]:
            return
        work.counts[FILLED + row] += 1
        work.tables[row, np.uint64(slot)] = stamp + place
    made = work.tokens[row, np.uint64(place)]
    made.node, made.history, made.trace, made.score, made.ahead = node, history, trace, score, ahead


@inlined
def _meet(work: Work, winner: int, loser: int, margin: float) -> int:
    """The winner's trace. It remembers a loser that differs in words and not merely in times."""
    traces, count = work.traces, work.counts[TRACES]
    if traces[winner].past == traces[loser].past or count + work.tokens.shape[1] >= len(traces):
        return winner
    made = traces[count]
    made.kind, made.before, made.frame, made.score = MEETING, winner, loser, margin
    made.past = traces[winner].past
    work.counts[TRACES] += 1
    return int(count)


@inlined
def _leave_trace(network: Network, work: Work, token: Any) -> int:
    count, label = work.counts[TRACES], network.labels[token.node]
    made = work.traces[count]
    made.kind, made.before, made.frame = label, token.trace, work.counts[FRAME]
    made.history, made.score = token.history, token.score - token.ahead
    made.past = work.traces[token.trace].past
    if label != BOUNDARY:
        latest = _hash(network.words[label] + 3, token.history, 1 << 16)
        made.past = (made.past & 0x7FFF) << 16 | latest
    work.counts[TRACES] += 1
    return int(count)


@inlined
def _word(network: Network, guesses: Array, history: int, label: int) -> "np.record":
    """The exact weight of a label, and the state after it."""
    guess: np.record = guesses[np.uint64(_hash(history, label, len(guesses)))]
    if guess.history != history or guess.low != label or guess.high != -1:
        weight, guess.then = step(network.model, history, network.words[label])
        guess.history, guess.low, guess.high = history, label, -1
        guess.ahead = network.language_weight * weight + network.weights[label]
    return guess


@inlined
def _guess(network: Network, guesses: Array, history: int, low: int, high: int) -> "np.record":
    """For the labels from `low` up to `high`: the first state from `history` down that has an arc
    for any, the weight of backing off to it, and the best weight from there."""
    guess: np.record = guesses[np.uint64(_hash(history, low * 31 + high, len(guesses)))]
    if guess.history == history and guess.low == low and guess.high == high:
        return guess
    offsets, labels, costs = network.look_ahead
    guess.history, guess.low, guess.high, guess.then, guess.backoff = history, low, high, -1, 0
    state, backoff, best = history, 0.0, -np.inf
    while state >= 0:
        first = first_from(labels, offsets[state], offsets[state + 1], low)
        end = first_from(labels, first, min(offsets[state + 1], first + high - low), high)
        least = np.int16(_NO_COST)
        for entry in range(np.uint64(first), np.uint64(end)):
            least = min(least, costs[entry])
        if first < end:
            best = max(best, backoff - least / STEPS_PER_NAT)
            if guess.then < 0:
                guess.then, guess.backoff = state, backoff
        backoff += network.language_weight * network.model.backoff_weights[state]
        state = network.model.backoff_states[state]
    guess.ahead = best - guess.backoff
    return guess
