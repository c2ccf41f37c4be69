"""Which recognised words were spoken, and which only noise gave rise to.

The voice detector half believes in the murmur of a crowd, and phones fit birdsong fairly well.
Speech convinces both, or one of them thoroughly, and it does so for a stretch of words.
"""

from itertools import pairwise

import numpy as np

from sonorant.dsp.smoothing import around, peaks_nearby
from sonorant.types import Array, Bools, Doubles, Floats

# Support is counted in frames of certain voice.
_EVIDENCE_WEIGHT = 0.08
_ENOUGH = 0.85  # in a frame, from the voice detector and the phones together
_ENOUGH_EVIDENCE = 4.5  # in a frame, from the phones alone
_WITHOUT_VOICE = 20.0  # what a stretch needs in all, if the phones alone speak for it
_CHANGE = 25.0  # the cost of passing between speech and noise without a pause
_PAUSE = 30  # frames
_LONG_WORD = 40  # frames: a steady sound may fit one word for seconds, and earns no more for that
_DRAWN_OUT = 0.15  # what each further frame needs besides
_SURE, _CREDIT = (0.65, 0.9), 0.45  # the detector's range of conviction, and the most that it earns
_HALF_BELIEF, _CROWD = (0.3, 0.8), (0.15, 0.3)  # a crowd has so large a share of such frames
_SYLLABLE, _NEARBY, _SCENE = 13, 50, 200  # frames


def spoken_words(starts: Array, ends: Array, voice: Floats, evidence: Doubles) -> Bools:
    """`voice` is each frame's probability of speech. `evidence` is by how much free phones have
    beaten speech in general, up to each frame."""
    heard, lengths = np.append(0, _credited(voice).cumsum(dtype=float)), ends - starts
    fits = _EVIDENCE_WEIGHT * (evidence[ends] - evidence[starts])
    together = fits + heard[ends] - heard[starts] - _ENOUGH * lengths
    together -= _DRAWN_OUT * np.maximum(lengths - _LONG_WORD, 0)
    alone = fits - _EVIDENCE_WEIGHT * _ENOUGH_EVIDENCE * lengths
    alone = np.minimum(alone, alone * _LONG_WORD / np.maximum(lengths, _LONG_WORD))
    breaks = np.flatnonzero(starts[1:] - ends[:-1] >= _PAUSE) + 1
    spoken = np.zeros(len(starts), np.bool_)
    for first, end in pairwise([0, *breaks.tolist(), len(starts)]):
        own = slice(first, end)
        spoken[own] = _stretches(together[own], 0.0) | _stretches(alone[own], _WITHOUT_VOICE)
    return spoken


def _credited(voice: Floats) -> Doubles:
    """In loud noise, phones fit little better than speech in general, and the detector misses
    weak sounds. So it counts for more around a syllable of which it is sure, but for crowds."""
    if not len(voice):
        return np.zeros(0)
    best = peaks_nearby(around(voice, _SYLLABLE // 2, _SYLLABLE // 2).mean(axis=1), _NEARBY)
    unsure = (voice > _HALF_BELIEF[0]) & (voice < _HALF_BELIEF[1])
    murmur = around(unsure, _SCENE, _SCENE, "constant").mean(axis=1)
    credit = np.interp(best, _SURE, (0, _CREDIT)) * np.interp(murmur, _CROWD, (1, 0))
    credited: Doubles = voice * (1 + credit)
    return credited


def _stretches(support: Doubles, least: float) -> Bools:
    """The words of a phrase that together have the most support, less the cost of changes."""
    kept: tuple[float, list[bool]] = -least, []
    dropped: tuple[float, list[bool]] = 0.0, []
    for own in support.tolist():
        to_keep = max(kept, (dropped[0] - _CHANGE - least, dropped[1]))
        to_drop = max(dropped, (kept[0] - _CHANGE, kept[1]))
        kept, dropped = (to_keep[0] + own, [*to_keep[1], True]), (to_drop[0], [*to_drop[1], False])
    return np.array(max(kept, dropped)[1], np.bool_)
