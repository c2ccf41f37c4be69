"""Move boundaries to where the spectrum changes from the sound before them to the sound after."""

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Doubles, Floats

_SPAN = 2  # frames on either side


@kernel
def sharpen(spectra: Floats, bounds: Doubles, reaches: Doubles, spreads: Doubles) -> Doubles:
    """The posterior mean of each inner boundary, in frames, under a model of that boundary alone.

    The recording itself supplies the two sounds: the average spectra of a few frames
    round the ends of the search, which goes out to the boundary's reach but never past the
    middle of a segment. A place is likely if the frames before it resemble the first sound and
    those after it the second, if the spectrum changes fast there, and if it is within the
    boundary's spread of where it was. The search is made twice, the second time from the first's
    results.
    """
    count, size = spectra.shape
    middle, direction = np.empty(size), np.empty(size)
    scores = np.empty(2 * int(reaches.max()) + 4)
    found = bounds.copy()
    for _ in range(2):
        centres = found.copy()
        for i in range(1, len(bounds) - 1):
            low = round(max(centres[i] - reaches[i], (centres[i - 1] + centres[i]) / 2))
            high = round(min(centres[i] + reaches[i], (centres[i + 1] + centres[i]) / 2, count))
            if high - low < 2:
                continue
            length = 1e-12
            for d in range(size):
                before, after = _mean(spectra, low, d), _mean(spectra, high, d)
                middle[d], direction[d] = (before + after) / 2, after - before
                length += direction[d] ** 2
            sides, best = 0.0, -np.inf
            for t in range(low, high + 1):
                change, side = 1e-12, 0.0
                a, b = spectra[max(t - 2, 0)], spectra[max(t - 1, 0)]
                c, e = spectra[min(t, count - 1)], spectra[min(t + 1, count - 1)]
                for d in range(size):
                    change += (c[d] - b[d] + 0.8 * (e[d] - a[d])) ** 2
                    side += (c[d] - middle[d]) * direction[d]
                distance = (t - bounds[i]) / spreads[i]
                scores[t - low] = np.log(change) - 0.5 * distance**2 - sides
                best = max(best, scores[t - low])
                sides += min(max(side / length, -0.5), 0.5)
            total = moment = 0.0
            for t in range(low, high + 1):
                weight = np.exp(scores[t - low] - best)
                total, moment = total + weight, moment + weight * t
            found[i] = moment / total
    return found


@kernel
def _mean(spectra: Floats, centre: int, band: int) -> float:
    first, end = max(centre - _SPAN, 0), min(centre + _SPAN, len(spectra))
    total = 0.0
    for t in range(first, end):
        total += spectra[t, band]
    return total / (end - first)
