"""Sound that is worked out as it is read, so that hours of it take no memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sonorant.audio import Audio, AudioInfo
from sonorant.decoding.source import Block
from sonorant.types import Floats


class DerivedAudio(Audio):
    """`make` gives the mono blocks anew for each reading."""

    def __init__(self, make: Callable[[], Iterable[Floats]], rate: int) -> None:
        super().__init__(np.zeros(0, np.float32), rate)
        self._make, self._info = make, AudioInfo(rate, 1, None)

    def stored_blocks(self) -> Iterator[Block]:
        rate, count = self.info().rate, 0
        for samples in filter(len, self._make()):
            count += len(samples)
            yield Block(rate, samples[None])
        self._duration = count / rate
