"""An HTK feature file in the place of a recording."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from sonorant.audio import Audio, AudioInfo
from sonorant.corpus.recording import Corpus
from sonorant.decoding.htk import (
    TICKS,
    Header,
    holds_features,
    not_sound,
    read_header,
    read_vectors,
)
from sonorant.decoding.source import Block
from sonorant.errors import SonorantError
from sonorant.features.htk import log_energies
from sonorant.types import Floats

FEATURE_SUFFIXES = ".mfc", ".mfcc", ".plp", ".fbk", ".fbank", ".fea", ".usr"


class FeatureFile(Audio):
    """Its samples are rows, each a level and then a vector, and its rate is the frame rate.

    Only the frames from `first` up to `end` count.
    """

    def __init__(self, path: Path, first: int = 0, end: int | None = None) -> None:
        super().__init__(path)
        self._path, self.first, self.end = path, first, end

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_path": self._path.absolute()}

    @cached_property
    def header(self) -> Header:
        """With the count of its own frames."""
        header = read_header(self._path)
        if TICKS % header.period:
            cause = f"has a frame every {header.period / 1e4:g} ms, which does not divide a second"
            raise SonorantError(cause, "Give the audio, or change TARGETRATE.", path=self.path)
        end = header.count if self.end is None else self.end
        if end > header.count:
            cause = f"has {header.count} frames, so there is no frame {end - 1}"
            raise SonorantError(cause, "Correct the range in the script.", path=self.path)
        return header._replace(count=end - self.first)

    def info(self) -> AudioInfo:
        return AudioInfo(TICKS // self.header.period, 1, self.duration())

    def duration(self) -> float:
        return self.header.count * self.header.period / TICKS

    def vectors(self) -> Floats:
        return read_vectors(self._path, self.first, self.first + self.header.count)

    def blocks(self, rate: int = 16000, *, channel: int | None = None) -> Iterator[Floats]:
        if rate != self.info().rate:
            raise not_sound(self.path)
        vectors = self.vectors()
        yield np.column_stack([log_energies(vectors, self.header.kind), vectors])

    def stored_blocks(self) -> Iterator[Block]:
        raise not_sound(self.path)


def sound_or_features(path: Path) -> Audio:
    """By the content, since HTK's users name their files as they like."""
    features = path.suffix.lower() in FEATURE_SUFFIXES or (path.is_file() and holds_features(path))
    return FeatureFile(path) if features else Audio(path)


def sound_only(corpus: Corpus) -> Corpus:
    """For work that needs the sound, so that feature files are refused once and early."""
    for recording in corpus.recordings:
        if isinstance(recording.audio, FeatureFile):
            raise not_sound(recording.audio.path)
    return corpus
