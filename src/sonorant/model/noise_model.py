"""What one speaker's recordings say about their noise, in any front end's frames."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sonorant.acoustic.gmm import Gmm
from sonorant.dsp.smoothing import moving_mean
from sonorant.model.model import Model
from sonorant.types import Array, Bools, Doubles, Floats

_SPAN = 7  # frames: the closure of a stop is no pause
_MARGIN = 0.15  # of the way from the quietest level to that of speech
_DECIBELS = 10 / np.log(10)


def quiet(frames: Floats) -> Bools:
    """The frames of one piece that hold the least speech. There is always one."""
    levels, floor, speech = _levels(frames[:, 0])
    return levels <= floor + _MARGIN * (speech - floor)


def contrast(pieces: Iterable[Array]) -> float:
    """The decibels from noise up to speech in the typical piece, given their log energies."""
    ranges = [speech - floor for _, floor, speech in map(_levels, pieces)]
    return float(_DECIBELS * np.median(ranges))


def _levels(log_energies: Array) -> tuple[Doubles, float, float]:
    levels, count = moving_mean(log_energies, _SPAN), len(log_energies)
    ordered = np.sort(levels)
    return levels, ordered[count // 20], ordered[-1 - count // 20]


def changed(model: Model, shifts: Floats, widenings: Floats) -> Model:
    """Each Gaussian's mean is shifted and its variance multiplied, in both passes alike."""

    def moved(scorer: Gmm) -> Gmm:
        return replace(scorer, means=scorer.means + shifts, variances=scorer.variances * widenings)

    first = model.first_pass_scorer
    return replace(model, scorer=moved(model.scorer), first_pass_scorer=first and moved(first))
