"""Trains a detector of the wearer's speech, on any features and by any combination."""

from collections.abc import Sequence

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.estimator import fit_gmm
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.network_training import train_network
from sonorant.acoustic.pca import pca
from sonorant.acoustic.transforms import lda
from sonorant.meetings.cues import Cues
from sonorant.meetings.detector import EDGE, STATES, Detector, in_context
from sonorant.types import Bools, Ints

_COMPONENTS = 24
_GAUSSIANS = [STATES * each for each in (2, 4, 8, 16)]


def train_detector(
    examples: Sequence[tuple[Cues, Bools]],
    features: Sequence[str],
    combination: str,
    *,
    stride: int = 1,
) -> Detector:
    """Examples say when each wearer speaks, as (channels, frames). Each `stride`th is used."""
    channels = [(cues, n, own) for cues, speaking in examples for n, own in enumerate(speaking)]
    frames = np.concatenate(
        [
            in_context(cues.frames(features, n), combination)[::stride].copy()
            for cues, n, _ in channels
        ]
    )
    states = np.concatenate([_states(own)[::stride] for _, _, own in channels])
    if combination == "mlp":
        return Detector(
            tuple(features), combination, train_network(frames, states, STATES, hidden=(96, 48))
        )
    projection = None
    if combination == "pca":
        projection = pca(frames, _COMPONENTS, standardise=True)
    elif combination == "lda":
        moments = gather_moments(frames, Occupancy.of_path(states), STATES)
        matrix = lda(moments, frames.T.astype(np.float64) @ frames, STATES - 1)
        projection = Affine(matrix, -frames.mean(axis=0) @ matrix)
    inputs = frames if projection is None else projection(frames)
    gmm = fit_gmm(inputs, states, STATES, totals=_GAUSSIANS, rounds=2)
    return Detector(tuple(features), combination, gmm, projection)


def _states(speaking: Bools) -> Ints:
    states = 3 * speaking.astype(np.int32) + 1
    for lag in range(EDGE, 0, -1):
        changes = np.flatnonzero(speaking[lag:] != speaking[:-lag])
        states[changes] = 3 * speaking[changes] + 2
        states[changes + lag] = 3 * speaking[changes + lag]
    return states
