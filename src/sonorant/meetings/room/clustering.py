"""Grouping stretches of speech into speakers, by voice and by delays."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from sonorant.meetings.room.frames import frames_in
from sonorant.meetings.room.voices import VoiceSpace
from sonorant.types import Array, Doubles

MOST_SPEAKERS = 24

_BATCH = 256  # stretches that are clustered among themselves first, so that time stays linear
_SAME_VOICE, _SAME_SEAT = 0.0, 5.0  # log odds above which two groups are one speaker
_LINK_ODDS, _LINK_PRIOR = 45.0, 2.0  # for links that all agree; and how many it takes for half
_SEAT_ODDS = 40.0  # for delays that agree exactly; each `tolerance` between them takes as much off
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.06, 0.15
_LEAST_HEARD = frames_in(1.0)  # alone
_FAIR_SHARE = 0.13  # of all speech: the more there is, the larger a group that chance can make
_DISTINCT = 25.0  # log odds by which someone who is hardly heard must differ from the others
_LEAST_SHARE = 0.004  # of all speech: a long meeting gathers more odd noises
_BLEND = 5.0  # log odds above which a group is two speakers at once
_FEW = 2 * MOST_SPEAKERS  # groups that are examined one by one
_ROUNDS = 3


@dataclass(frozen=True)
class Groups:
    """A row for each group of frames: their number, and their sums."""

    frames: Array
    voices: Array
    delays: Array  # without columns if the delays say nothing

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: Array | slice) -> Self:
        return type(self)(self.frames[which], self.voices[which], self.delays[which])

    def merged(self, labels: Array) -> Self:
        """A row for each label that occurs, in their order."""
        order = np.argsort(labels, kind="stable")
        starts = np.unique(labels[order], return_index=True)[1]
        return type(self)(*(np.add.reduceat(x[order], starts) for x in vars(self).values()))

    @property
    def means(self) -> Array:
        means: Array = self.voices / np.maximum(self.frames, 1e-6)[:, None]
        return means

    def seat_agreement(self, others: "Groups") -> Doubles:
        mine, theirs = (np.sqrt(np.vecdot(x.delays, x.delays)) + 1e-12 for x in (self, others))
        cosines: Doubles = self.delays @ others.delays.T / mine[:, None] / theirs
        return cosines


class Judge(NamedTuple):
    space: VoiceSpace
    tolerance: float | None  # how far from 1 one seat's agreement may fall; None without delays

    def odds(self, ours: Groups, theirs: Groups) -> Doubles:
        """The log odds, for each of ours and each of theirs, that they are one speaker."""
        odds = self.space.likeness(
            ours.means[:, None], ours.frames[:, None], theirs.means, theirs.frames
        )
        if self.tolerance:
            # One seat is one speaker, however their voice varies: beams cannot part it in two.
            odds = np.maximum(odds, -_SEAT_ODDS / 2)
            odds += _SEAT_ODDS * (1 - (1 - ours.seat_agreement(theirs)) / self.tolerance)
        return odds


def seat_tolerance(chunks: Groups) -> float | None:
    """From how well neighbouring chunks agree, most of which are one speaker's.

    None if all chunks agree about as well: the microphones are in one spot, or the voices come
    from one loudspeaker.
    """
    longer = chunks[chunks.frames >= np.median(chunks.frames)]
    if len(longer) < 2 or not chunks.delays.shape[1]:
        return None
    units = longer.delays / (np.linalg.norm(longer.delays, axis=1, keepdims=True) + 1e-12)
    usual = 1 - float(np.percentile((units[1:] * units[:-1]).sum(axis=1), 60))
    tolerance = float(np.clip(4 * usual, _LEAST_TOLERANCE, usual + _MOST_TOLERANCE))
    apart = 1 - units @ units[:: 1 + len(units) // 64].T
    return tolerance if np.percentile(apart, 98) > tolerance else None


class Links(NamedTuple):
    """What else is known of some pairs of stretches: from -1, two speakers, to 1, the same."""

    pairs: Array
    votes: Doubles

    def between(self, labels: Array, count: int) -> Doubles:
        """(2, count, count): the sums of the votes between groups, and how many there are."""
        ends = labels[self.pairs]
        known = ((ends >= 0) & (ends < count)).all(axis=1)
        sums = np.zeros((2, count, count))
        np.add.at(sums[0], tuple(ends[known].T), self.votes[known])
        np.add.at(sums[1], tuple(ends[known].T), 1)
        return sums + sums.mT


NO_LINKS = Links(np.zeros((0, 2), int), np.zeros(0))


def find_speakers(stretches: Groups, judge: Judge, count: int | None, links: Links) -> Groups:
    """`count` speakers if there are stretches enough, or as many as seem to be there."""
    fewest, most = count or 1, count or MOST_SPEAKERS
    labels = np.arange(len(stretches))
    firsts = range(0, len(stretches), _BATCH)
    batches = [stretches[first : first + _BATCH] for first in firsts]
    for first, batch in zip(firsts, batches, strict=True):
        votes = links.between(np.arange(len(stretches)) - first, len(batch))
        found = _agglomerate(batch, judge, votes, fewest, _BATCH)
        labels[first : first + _BATCH] = first + found
    speakers = stretches.merged(labels)
    speakers = speakers[np.argsort(-speakers.frames)[:_BATCH]]
    total = stretches.frames.sum()
    for limit in [_BATCH] * _ROUNDS + [most]:
        labels = np.concatenate([judge.odds(batch, speakers).argmax(axis=1) for batch in batches])
        if len(np.unique(labels)) >= min(fewest, len(speakers)):
            speakers, labels = stretches.merged(labels), np.unique(labels, return_inverse=True)[1]
        votes = links.between(labels, len(speakers))
        speakers = speakers.merged(_agglomerate(speakers, judge, votes, fewest, limit))
        speakers = _real(speakers[np.argsort(-speakers.frames)[:_FEW]], judge, fewest, total)
    return speakers


def _real(speakers: Groups, judge: Judge, fewest: int, total: float) -> Groups:
    """Of groups in falling order of size, those that are likely to be people.

    The smaller someone's share of the talk, the more distinct they must be. Overlaps that went
    undetected make groups that are like a sum of two larger ones.
    """
    kept = list(range(len(speakers)))
    for n in range(len(speakers) - 1, 0, -1):
        eye = np.eye(n)
        weights = np.array(
            [
                (share * eye[a] + (1 - share) * eye[b]) * speakers.frames[b] / speakers.frames[:n]
                for a, b in combinations_with_replacement(range(n), 2)
                for share in (0.3, 0.5, 0.7)
            ]
        )
        blends = Groups(*(weights @ sums for sums in vars(speakers[:n]).values()))
        heard, likeness = speakers.frames[n], judge.odds(speakers[n : n + 1], blends).max()
        slight = heard < max(min(_LEAST_HEARD, total / 8), _LEAST_SHARE * total)
        limit = _BLEND - _DISTINCT * max(1 - heard / total / _FAIR_SHARE, 0)
        if len(kept) > fewest and (slight or likeness > limit):
            kept.remove(n)
    return speakers[np.array(kept)]


def _agglomerate(groups: Groups, judge: Judge, votes: Doubles, fewest: int, most: int) -> Array:
    """A label for each group, from merging the likeliest pair again and again."""

    def linked(votes: Doubles) -> Doubles:
        odds: Doubles = _LINK_ODDS * (votes[0] / (votes[1] + _LINK_PRIOR)) ** 3
        return odds

    labels = np.arange(len(groups))
    groups = groups[labels]  # a copy
    odds = judge.odds(groups, groups) + linked(votes)
    np.fill_diagonal(odds, -np.inf)
    for count in range(len(groups), fewest, -1):
        kept, gone = divmod(int(odds.argmax()), len(groups))
        if odds[kept, gone] < (_SAME_SEAT if judge.tolerance else _SAME_VOICE) and count <= most:
            break
        for sums in vars(groups).values():
            sums[kept] += sums[gone]
        votes[:, kept] = votes[:, :, kept] = votes[:, kept] + votes[:, gone]
        labels[labels == gone] = kept
        odds[gone] = odds[:, gone] = -np.inf
        fresh = judge.odds(groups[kept : kept + 1], groups)[0] + linked(votes[:, kept])
        odds[kept] = odds[:, kept] = np.where(odds[kept] > -np.inf, fresh, -np.inf)
    return labels
