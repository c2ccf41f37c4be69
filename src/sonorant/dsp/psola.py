"""Changes pitch and timing by pitch-synchronous overlap and add (Moulines and Charpentier, 1990).

The sound is cut into grains, each centred on one glottal pulse and reaching to its neighbours.
Laying them closer raises the pitch, and using some twice slows the speech. Neither moves a formant.
"""

import numpy as np

from sonorant.dsp.pitch import STEP, track_pitch
from sonorant.dsp.runs import runs
from sonorant.jit import kernel
from sonorant.types import Array, Bools, Doubles, Floats

_GRAIN = 0.008  # seconds between marks where there is no voicing
_LEEWAY = 0.2  # how far one period may differ from the tracked one
_LEAST_LIKENESS = 0.3  # of two periods, below which the tracked one is taken
_PULL = 0.1  # at each period, of a mark's way to the centre of energy
_TAPS = 8


def psola(
    samples: Floats,
    rate: int,
    *,
    pitch: float | Array = 1.0,
    duration: float | Array = 1.0,
    hertz: Floats | None = None,
) -> Floats:
    """Mono samples with their pitch and duration multiplied by positive factors.

    A factor is one number, or one for each frame of `hertz`, the samples' pitch as `track_pitch`
    gives it. A time t moves to the integral of `duration` up to t. Factors of 1 change nothing.
    """
    hertz = track_pitch(samples, rate, one_voice=True).hertz if hertz is None else hertz
    pitches, durations = (np.broadcast_to(np.float64(f), len(hertz)) for f in (pitch, duration))
    if not all(np.all(np.isfinite(factors) & (factors > 0)) for factors in (pitches, durations)):
        raise ValueError("factors must be positive")
    if not len(samples):
        return samples
    hop = round(STEP * rate)
    marks, voiced = pitch_marks(samples, rate, hertz)
    edges, moved = hop * np.arange(len(hertz) + 1), hop * np.r_[0, np.cumsum(durations)]
    factors = pitches[np.minimum((marks[:-1] + marks[1:]) // (2 * hop), len(hertz) - 1).astype(int)]
    output = np.zeros(round(np.interp(len(samples), edges, moved)), np.float32)
    dues = np.interp(marks, edges, moved)
    _overlap_add(samples, marks, dues, np.where(voiced, factors, 1.0), voiced, output)
    return output


def pitch_marks(samples: Floats, rate: int, hertz: Floats) -> tuple[Doubles, Bools]:
    """Places from 0 to the samples' count, and whether each gap between two is a pitch period."""
    hop, marks, voiced = round(STEP * rate), [np.zeros(1)], []

    def reach(place: float) -> None:
        count = max(round((place - marks[-1][-1]) / (_GRAIN * rate)), 1)
        marks.append(np.linspace(marks[-1][-1], place, count + 1)[1:])
        voiced.append(np.zeros(count, bool))

    for first, last in runs(hertz > 0):
        start, end = max(first * hop, 1), min(last * hop, len(samples) - 1)
        if start < end:
            periods = rate / hertz[first:last].astype(np.float64)
            loudest = start + int(np.abs(samples[start:end]).argmax())
            before, after = (
                _pulses(samples, periods, hop, start, end, loudest, way) for way in (-1, 1)
            )
            pulses = np.r_[before[::-1], loudest, after]
            reach(pulses[0])
            marks += [pulses[1:]] * (len(pulses) > 1)
            voiced.append(np.ones(len(pulses) - 1, bool))
    reach(len(samples))
    return np.concatenate(marks), np.concatenate(voiced)


@kernel
def _pulses(
    samples: Floats, periods: Doubles, hop: int, start: int, end: int, origin: int, way: int
) -> Doubles:
    """From `origin` one way: each lies where the waveform best repeats that round the last."""
    found, count, place = np.zeros(end - start), 0, float(origin)
    likeness = np.zeros(int(2 * periods.max()) + 4)
    while True:
        at = int(place + 0.5)
        period = periods[min(max(at - start, 0) // hop, len(periods) - 1)]
        half, least, most = (
            int(period / 2),
            int(period * (1 - _LEEWAY)),
            int(period * (1 + _LEEWAY)),
        )
        lag, pull = period, 0.0
        if half + most + 2 <= at < len(samples) - half - most - 2:
            here = samples[at - half : at + half + 1]
            own, real, imaginary = 1e-20, 1e-20, 0.0
            for i in range(len(here)):
                energy, angle = here[i] * here[i], 2 * np.pi * (i - half) / period
                own += energy
                real += energy * np.cos(angle)
                imaginary += energy * np.sin(angle)
            pull = _PULL * period / (2 * np.pi) * imaginary / np.hypot(real, imaginary)
            best = least
            for shift in range(least - 1, most + 2):
                there = samples[at + way * shift - half : at + way * shift + half + 1]
                product, other = np.float32(0), np.float32(1e-20)
                for i in range(len(here)):
                    product += here[i] * there[i]
                    other += there[i] * there[i]
                likeness[shift] = product / np.sqrt(own * other)
                if least <= shift <= most and likeness[shift] > likeness[best]:
                    best = shift
            before, peak, after = likeness[best - 1], likeness[best], likeness[best + 1]
            if peak > _LEAST_LIKENESS and before < peak >= after:
                lag = best + 0.5 * (before - after) / (before - 2 * peak + after)
        place += way * lag + pull
        if not start <= place < end:
            return found[:count].copy()
        found[count] = place
        count += 1


@kernel
def _overlap_add(
    samples: Floats, marks: Doubles, dues: Doubles, factors: Doubles, voiced: Bools, output: Floats
) -> None:
    """Each place in the output takes the grain that is due nearest to it."""
    taps, gaps = np.zeros(_TAPS), len(marks) - 1
    place, k, previous, way, left = 0.0, 0, -1, 1, 1.0
    while place - left < len(output):
        while k < gaps and abs(dues[k + 1] - place) <= abs(dues[k] - place):
            k += 1
        gap, prior = min(k, gaps - 1), max(k - 1, 0)
        left, right = marks[prior + 1] - marks[prior], marks[gap + 1] - marks[gap]
        # Noise that is merely repeated would buzz, so every other copy runs backwards.
        way = -way if k == previous and not voiced[gap] and not voiced[prior] else 1
        offset = marks[k] - way * place
        whole = int(np.floor(offset))
        for j in range(_TAPS):  # a Lanczos filter delays by the rest
            x = np.pi * (j + 1 - _TAPS // 2 - (offset - whole)) + 1e-9
            taps[j] = np.sin(x) * np.sin(2 * x / _TAPS) * _TAPS / (2 * x * x)
        gain = 1 / (np.sqrt(factors[gap]) * taps.sum())
        for n in range(
            max(int(np.ceil(place - left)), 0), min(int(place + right) + 1, len(output))
        ):
            first, value = way * n + whole + 1 - _TAPS // 2, 0.0
            for j in range(max(-first, 0), min(_TAPS, len(samples) - first)):
                value += taps[j] * samples[first + j]
            share = (n - place) / (left if n < place else right)
            output[n] += gain * value * (0.5 + 0.5 * np.cos(np.pi * share))
        place, previous = place + right / factors[gap], k
        if k == gaps and place > dues[k]:
            break
