"""A stretch of an audio file in the place of a recording."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from sonorant.audio import Audio, AudioInfo
from sonorant.decoding.opening import open_source
from sonorant.decoding.source import Block
from sonorant.errors import SonorantError


class AudioRange(Audio):
    """The samples from `first` up to `end`, on a clock of their own."""

    def __init__(self, path: Path, first: int, end: int) -> None:
        super().__init__(path)
        self.first, self.end = first, end

    def info(self) -> AudioInfo:
        info = super().info()
        return replace(info, duration=(self.end - self.first) / info.rate)

    def stored_blocks(self) -> Iterator[Block]:
        opened = partial(open_source, self._source, None, self._report)
        with ExitStack() as stack:
            source = stack.enter_context(opened(skip=self.first))
            if (at := source.skipped) is None:
                source, at = stack.enter_context(opened()), 0
            self._info = source.info
            for rate, samples in source.blocks:
                if (part := samples[:, max(self.first - at, 0) : self.end - at]).size:
                    yield Block(rate, part)
                if (at := at + samples.shape[1]) >= self.end:
                    self._duration = (self.end - self.first) / rate
                    return
        cause = f"has {at} samples, so there is no sample {self.end - 1}"
        raise SonorantError(cause, "Correct the range in the script.", path=self.path)
