"""Changes the rate of a stream of mono samples, without delaying it.

The filter is a sinc under a Kaiser window, with the settings that FFmpeg uses. PyAV's own resampler
keeps megabytes and several threads for each file, until Python next collects its garbage.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from math import ceil, gcd

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Floats

_TAPS = 32  # at the lower rate
_CUTOFF = 0.97
_KAISER_BETA = 9.0
_MOST_PHASES = 1024  # between which the filter is interpolated
_VECTOR = 32  # taps: a row of a multiple of these needs no slow loop for its last few


def resample(blocks: Iterable[Floats], rate: int, new_rate: int) -> Iterator[Floats]:
    """The sound is mirrored before its start, and silent after its end."""
    down, up = (own // gcd(rate, new_rate) for own in (rate, new_rate))
    filters, lead = _filters(down, up)
    width = filters.shape[1]
    held, tail = np.zeros(0, np.float32), np.zeros(width + down // up, np.float32)
    first = taken = given = 0  # `first` is the place of held[0] in the mirrored sound
    for block in chain(blocks, [tail]):
        held = np.concatenate([held, block], dtype=np.float32)
        if block is tail:
            ready = round(taken * up / down)
        else:
            taken += len(block)
            ready = (taken + lead - width) * up // down
        if ready <= given:
            continue
        if not given:
            held = np.concatenate([held[lead:0:-1], held])
        samples = np.empty(ready - given, np.float32)
        _filter(held, filters, given * down - first * up, down, up, samples)
        yield samples
        given, used = ready, ready * down // up - first
        held, first = held[used:], first + used


@lru_cache(8)
def _filters(down: int, up: int) -> tuple[Floats, int]:
    """A row for each delay from none to a whole sample, and the taps before the first's centre."""
    band, phases = min(_CUTOFF * up / down, 1), min(up, _MOST_PHASES)
    half = ceil(_TAPS / band / 2)
    times = np.arange(1 - half, half + 1) - np.arange(phases + 1)[:, None] / phases
    taps = np.sinc(band * times) * np.i0(_KAISER_BETA * np.sqrt(1 - (times / half) ** 2))
    taps = np.pad(taps / taps[0].sum(), ((0, 0), (0, -2 * half % _VECTOR)))
    return taps.astype(np.float32), half - 1


@kernel
def _filter(held: Floats, filters: Floats, start: int, down: int, up: int, samples: Floats) -> None:
    """Sample n comes from those of `held` from (start + n * down) / up on."""
    phases, width = len(filters) - 1, np.uint64(filters.shape[1])
    at, rest = divmod(start, up)
    step, more = divmod(down, up)
    for n in range(len(samples)):
        phase, between = (rest, 0) if phases == up else divmod(rest * phases, up)
        total = later = np.float32(0)
        for k in range(width):  # unsigned indices need no test for a negative one
            total += held[np.uint64(at) + k] * filters[np.uint64(phase), k]
        if between:
            for k in range(width):
                later += held[np.uint64(at) + k] * filters[np.uint64(phase + 1), k]
            total += (later - total) * np.float32(between / up)
        samples[n], at, rest = total, at + step, rest + more
        if rest >= up:
            at, rest = at + 1, rest - up
