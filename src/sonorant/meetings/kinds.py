"""Tells worn microphones from those of a room, by how the balance between channels swings."""

from itertools import combinations

import numpy as np

from sonorant.meetings.channels import Channels
from sonorant.meetings.tracks import SILENT, Track, pooled_levels
from sonorant.types import Floats

_SMOOTHED = 30  # levels: over 0.3 s, sound has reached every microphone
_LOUD = 15.0  # decibels below a channel's top
_WORN_SWING = 12.0  # decibels between one wearer's speech and another's
_SAME_PLACE = 4.0  # decibels that the balance never strays by
_WHOLE = 0.98  # of the longest channel: one that ran for less misses a part


def are_close(channels: Channels) -> bool:
    """Whether many of the microphones each hear someone far better than another one does."""
    levels = _levels(channels)
    apart = [pair for pair in combinations(range(len(levels)), 2) if _far(*levels[list(pair)])]
    return len(levels) > 1 and 2 * len(apart) >= len(levels) * (len(levels) - 1) / 2


def one_for_each_wearer(channels: Channels) -> Channels:
    """Of channels that hear everything alike, such as a stereo track's, only the best."""
    levels = _levels(channels)
    kept: list[int] = []
    lengths = channels.running().sum(axis=1)
    partial = lengths < _WHOLE * lengths.max()
    merits = np.where(partial, lengths - lengths.max(), list(map(_contrast, channels.tracks)))
    for n in np.argsort(-merits, kind="stable").tolist():
        twin = next((k for k in kept if _alike(levels[k], levels[n])), None)
        if twin is None:
            kept.append(n)
        else:
            names = channels.names[n], channels.names[twin]
            channels.doubts.append("{} hears the same as {}, and is left out".format(*names))
    return channels.select(sorted(kept))


def _levels(channels: Channels) -> Floats:
    """Silent where a recorder was not running."""
    levels = np.where(channels.running(), channels.levels(), np.float32(SILENT))
    return pooled_levels(levels, _SMOOTHED)


def _contrast(track: Track) -> float:
    return float(np.ptp(np.percentile(track.slow_levels, [5, 99])))


def _balance(first: Floats, second: Floats) -> Floats:
    """Their difference wherever either is loud, while both recorders run."""
    running = np.ones(len(first), bool)
    for levels in first, second:
        sounding = np.flatnonzero(levels > SILENT + 1)
        if len(sounding) > 2 and np.ptp(sounding) < len(sounding):  # not gated
            running[: sounding[0] + 1] = running[sounding[-1] :] = False
    loud = (first > np.percentile(first, 99) - _LOUD) | (second > np.percentile(second, 99) - _LOUD)
    return (first - second)[loud & running if (loud & running).any() else loud]


def _far(first: Floats, second: Floats) -> bool:
    swing = np.ptp(np.percentile(_balance(first, second), [2, 98]))
    return bool(swing > _WORN_SWING)


def _alike(first: Floats, second: Floats) -> bool:
    balance = _balance(first, second)
    return len(balance) > 10 and bool(np.abs(balance - np.median(balance)).max() < _SAME_PLACE)
