"""Who spoke when: from the number of speakers in each frame to which ones they are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

import numpy as np

from sonorant.dsp.runs import runs
from sonorant.meetings.room.clustering import (
    NO_LINKS,
    Groups,
    Judge,
    Links,
    find_speakers,
    seat_tolerance,
)
from sonorant.meetings.room.delays import GROUP
from sonorant.meetings.room.frames import frames_in
from sonorant.meetings.room.listening import Evidence, Window
from sonorant.meetings.room.voices import CHUNK, bundled_voices, colour
from sonorant.pretrained.segmentation import CLASSES
from sonorant.search.best_states import best_states
from sonorant.types import Array, Bools, Doubles, Floats, Ints

_SHORTEST = frames_in(0.4)  # of a stretch that is clustered
_SWITCH = 6.0  # the cost of a change of speaker, in log odds
_VOICE_WEIGHT = 0.75
_WINDOW_WEIGHT, _SEAT_WEIGHT = 0.1, 2.0  # for each frame
_CAUTION = 0.3  # the weight of the odds when a window's speakers are identified
_APART = 4.0  # log odds against two speakers of one window being the same
_OVERLAPPED = 0.1  # the weight of overlapped frames in a speaker's voice
_NEARBY, _NEIGHBOUR = frames_in(0.3), 0.1  # who speaks beside an overlap is likely to be in it
_ROUNDS = 2

Stretch = tuple[slice, Array]  # some frames, and how much each belongs to it


def diarise(
    evidence: Evidence, counts: Ints, windows: list[Window], speakers: int | None
) -> tuple[Bools, bool]:
    """Who is speaking, as (speakers, frames), and whether delays helped to tell them apart.

    `counts` is 0, 1 or 2 for each frame. `windows` is empty without the pretrained network.
    """
    if not counts.any():
        return np.zeros((0, len(counts)), bool), False
    model = bundled_voices()
    points = model.embed(evidence.voice - colour(evidence.voice[counts > 0]), model.seated)
    alone = counts == 1
    chunks = list(_chunks(alone)) or [(slice(0, len(counts)), counts > 0)]
    judge = Judge(model.seated, seat_tolerance(_summed(chunks, points, evidence.delays)))
    delays = evidence.delays if judge.tolerance else None
    groups = _summed(chunks, points, delays)
    links = _links(chunks, windows) if delays is None and windows else NO_LINKS
    found = find_speakers(groups, judge, speakers, links)
    for _ in range(_ROUNDS):
        scores = _frame_scores(points, delays, found)
        if windows:
            identified = _identified(windows, points, delays, found, judge)
            scores += _WINDOW_WEIGHT * np.log(identified + 0.02)
        active = _assign(scores, counts)
        if not (own := active & alone).any(axis=1).all():
            break
        found = _summed([(slice(0, len(counts)), row) for row in own], points, delays)
    return active[active.any(axis=1)], delays is not None


def _chunks(alone: Bools) -> Iterator[Stretch]:
    for first, last in runs(alone):
        if last - first >= _SHORTEST:
            edges = np.linspace(first, last, 2 + (last - first) // CHUNK).astype(int).tolist()
            yield from ((slice(a, b), np.ones(b - a)) for a, b in pairwise(edges))


def _links(stretches: list[Stretch], windows: list[Window]) -> Links:
    """Pairs of stretches that share windows, and how surely the network gave them one speaker."""
    starts, stops = np.array([(frames.start, frames.stop) for frames, _ in stretches]).T
    votes: dict[tuple[int, int], list[float]] = defaultdict(list)
    for window in windows:
        first, last = window.frames.start, window.frames.stop
        inside = np.flatnonzero((starts >= first) & (stops <= last)).tolist()
        local = window.classes @ CLASSES
        who = [local[starts[n] - first : stops[n] - first].mean(axis=0) for n in inside]
        for (a, one), (b, other) in combinations(zip(inside, who, strict=True), 2):
            votes[a, b].append(2 * one @ other - one.sum() * other.sum())
    pairs = np.array(list(votes), int).reshape(-1, 2)
    return Links(pairs, np.array([np.mean(own) for own in votes.values()]))


def _summed(stretches: Iterable[Stretch], points: Floats, delays: Floats | None) -> Groups:
    counts, voices = [], []
    seats: list[Array] = []
    for frames, weights in stretches:
        weights = weights.astype(np.float32)
        counts.append(weights.sum())
        voices.append(weights @ points[frames])
        rows = np.arange(frames.start, frames.stop) // GROUP
        shares = np.bincount(rows - rows[0], weights).astype(np.float32)
        seats.append(shares @ delays[rows[0] : rows[-1] + 1] if delays is not None else np.zeros(0))
    return Groups(*(np.array(sums, np.float64) for sums in (counts, voices, seats)))


def _frame_scores(points: Floats, delays: Floats | None, speakers: Groups) -> Floats:
    """(frames, speakers): the log likelihoods of the speakers' adapted Gaussians, and seats."""
    spread = bundled_voices().seated.spread
    means = (speakers.voices / (speakers.frames[:, None] + CHUNK / spread)).astype(np.float32)
    scores: Floats = (points @ means.T - np.square(means).sum(axis=1) / 2) * (_VOICE_WEIGHT / CHUNK)
    if delays is not None:
        frames = Groups(np.ones(len(delays)), delays[:, :0], delays)
        seats = frames.seat_agreement(Groups(speakers.frames, means, speakers.delays.astype("f")))
        scores += _SEAT_WEIGHT * seats.repeat(GROUP, axis=0)[: len(scores)]
    return scores


def _identified(
    windows: list[Window], points: Floats, delays: Floats | None, speakers: Groups, judge: Judge
) -> Doubles:
    """(frames, speakers): how likely each is to be speaking, by the windows that hold the frame."""
    total, weight = np.zeros((len(points), len(speakers))), np.zeros((len(points), 1))
    same = np.eye(len(speakers))
    for window in windows:
        local = window.classes @ CLASSES
        own = window.classes[:, 1:4] * (1 - _OVERLAPPED) + local * _OVERLAPPED
        groups = _summed([(window.frames, row) for row in (own * (local > 0.3)).T], points, delays)
        a, b, c = _CAUTION * judge.odds(groups, speakers)
        present = np.minimum(local.sum(axis=0) / _SHORTEST, 1)
        apart = _APART * np.outer(present, present)
        joint = (a[:, None] + b - apart[0, 1] * same)[..., None] + c
        joint -= apart[0, 2] * same[:, None] + apart[1, 2] * same
        joint = np.exp(joint - joint.max())
        who = np.array([joint.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))])
        total[window.frames] += window.weights * (local @ who) / joint.sum()
        weight[window.frames] += window.weights
    return total / weight


def _assign(scores: Floats, counts: Ints) -> Bools:
    active = np.zeros(scores.shape[::-1], bool)
    alone = np.flatnonzero(counts == 1)
    active[best_states(scores[alone], _SWITCH * (np.eye(len(active)) - 1)), alone] = True
    for first, last in runs(counts > 1):
        beside = active[:, max(first - _NEARBY, 0) : last + _NEARBY].any(axis=1)
        pieces = np.linspace(first, last, 2 + (last - first) // CHUNK).astype(int)
        for start, stop in pairwise(pieces):
            fits = scores[start:stop].mean(axis=0) + _NEIGHBOUR * beside
            active[np.argsort(fits)[-2:], start:stop] = True
    return active
