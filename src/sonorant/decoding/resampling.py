"""Changes the rate of a stream of mono samples, without delaying it."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from sonorant.types import Floats

_FILTER_TAPS = 32


def resample(blocks: Iterable[Floats], rate: int, new_rate: int) -> Iterator[Floats]:
    import av

    resampler = av.AudioResampler("flt", "mono", new_rate)
    # Silence pushes the last samples through the filter, however short the input is.
    tail = np.zeros(2 * _FILTER_TAPS * (rate // new_rate + 1), np.float32)
    taken = given = 0
    for block in chain(blocks, [tail]):
        if block is not tail:
            taken += len(block)
        frame = av.AudioFrame.from_ndarray(block[None], format="flt", layout="mono")
        frame.sample_rate = rate
        for result in resampler.resample(frame):
            count = min(result.samples, round(taken * new_rate / rate) - given)
            given += count
            yield result.to_ndarray()[0, :count].astype(np.float32, copy=False)
