"""NVIDIA's Parakeet TDT on ONNX Runtime: a piece of audio to its words."""

import json
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from sonorant.pretrained.languages import foreign_tokens
from sonorant.pretrained.log_mel import HOP, RATE, log_mel
from sonorant.pretrained.runtime import CPU, Session, best_provider, open_session
from sonorant.pretrained.spelling import spell
from sonorant.pretrained.store import converted
from sonorant.pretrained.transducer import NO_HINTS, Emission, Hints, Transducer
from sonorant.pretrained.vocabulary import Vocabulary
from sonorant.transcript import Word
from sonorant.types import Floats, Progress, no_progress

_SHORTEST = RATE // 20
_PEAK = 0.5  # quieter pieces are raised to it, clear of the floor under the features
_PADDING = 3  # frames


class Parakeet:
    """Safe to use from several threads."""

    def __init__(self, source: Path | None = None, *, progress: Progress = no_progress) -> None:
        self._provider = best_provider()
        # ONNX Runtime has integer products for the CPU only.
        self._folder = converted(source, quantised=self._provider == CPU, progress=progress)
        description = json.loads((self._folder / "description.json").read_bytes())
        self._tokens: list[str] = description["tokens"]
        self._bands: int = description["bands"]
        self._step: float = description["subsampling"] * HOP / RATE
        self._transducer = Transducer(
            self._folder, self._tokens, description["blank"], description["durations"]
        )
        self._encoder: Session | None = None
        self._threads = 1
        self._lock = threading.Lock()

    def use_threads(self, threads: int) -> None:
        """How many cores work on each piece. A change loads the encoder again."""
        with self._lock:
            if threads != self._threads:
                self._encoder, self._threads = None, threads

    def hints(self, terms: Sequence[str] = (), language: str | None = None) -> Hints:
        return Hints(
            Vocabulary(terms, self._tokens) if terms else None,
            foreign_tokens(self._tokens, language) if language else None,
        )

    def encode(self, samples: Floats) -> Floats:
        inputs = {"features": log_mel(samples, self._bands)}
        with self._lock:
            if self._encoder is None:
                path = self._folder / "encoder.onnx"
                self._encoder = open_session(path, threads=self._threads, provider=self._provider)
            encoder = self._encoder
        # A GPU takes one piece at a time: that bounds its memory, and DirectML demands it.
        with nullcontext() if self._provider == CPU else self._lock:
            frames: Floats = encoder.run(None, inputs)[0]
        return frames

    def words(self, samples: Floats, hints: Hints = NO_HINTS) -> list[Word]:
        """All that the model writes for up to 24 s at RATE, speech or not."""
        if len(samples) < _SHORTEST or not samples.any():
            return []
        louder = samples * np.float32(max(_PEAK / max(float(np.abs(samples).max()), 1e-9), 1))
        if len(louder) >= RATE:
            emissions = self._transducer.decode(self.encode(louder), hints)
        else:
            emissions = self._decode_brief(louder, hints)
        return spell(emissions, self._tokens, self._step, len(samples) / RATE)

    def _decode_brief(self, samples: Floats, hints: Hints) -> Sequence[Emission]:
        """A closely trimmed word often gets no text without silence after it, or around it."""
        silence = round(_PADDING * self._step * RATE)
        for before in (0, 1):
            padded = np.pad(samples, (before * silence, silence))
            if emissions := self._transducer.decode(self.encode(padded), hints):
                return [e._replace(frame=e.frame - before * _PADDING) for e in emissions]
        return []
