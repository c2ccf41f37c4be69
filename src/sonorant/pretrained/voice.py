"""Voice activity, by the Silero VAD network (MIT licence), which ships with Sonorant."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.audio import Audio
from sonorant.dsp.runs import runs
from sonorant.dsp.segment import SPEECH
from sonorant.dsp.smoothing import peaks_nearby
from sonorant.pretrained.log_mel import RATE
from sonorant.pretrained.runtime import VOICE_MODEL, open_session
from sonorant.transcript import Mark
from sonorant.types import Floats

_FRAME = 512
_CONTEXT = 64
_BLOCK = 1024  # frames in one call
STEP = _FRAME / RATE
_LEVEL = 0.1  # the root mean square that the loudest frame nearby is brought to
_NEARBY = 16  # frames either side
_QUIETEST = 1e-6
_ONSET, _OFFSET = 0.5, 0.25


class VoiceDetector:
    """A `Segmenter` that marks speech, however quiet. Safe to use from several threads."""

    def __init__(self) -> None:
        self._session = open_session(VOICE_MODEL)

    def segment(self, samples: Floats, rate: int) -> list[Mark]:
        marks = speech_marks(self.probabilities(Audio(samples, rate).read(RATE)))
        return [Mark(SPEECH, mark.start, min(mark.end, len(samples) / rate)) for mark in marks]

    def probabilities(self, samples: Floats) -> Floats:
        """Of speech, in each STEP of mono samples at RATE."""
        padded = np.pad(samples, (_CONTEXT, -len(samples) % _FRAME))
        frames = sliding_window_view(padded, _CONTEXT + _FRAME)[::_FRAME]
        frames = frames - frames.mean(axis=1, keepdims=True)
        loudest = peaks_nearby(np.sqrt(np.square(frames).mean(axis=1)), _NEARBY)
        frames *= (_LEVEL / np.maximum(loudest, _QUIETEST))[:, None]
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        parts = []
        for first in range(0, len(frames), _BLOCK):
            inputs = {"input": frames[first : first + _BLOCK], "h": hidden, "c": cell}
            part, hidden, cell = self._session.run(["speech_probs", "hn", "cn"], inputs)
            parts.append(part.ravel())
        return np.concatenate(parts)


def speech_marks(probabilities: Floats) -> list[Mark]:
    """The stretches that stay fairly likely, and are very likely somewhere."""
    return [
        Mark(SPEECH, first * STEP, last * STEP)
        for first, last in runs(probabilities > _OFFSET)
        if probabilities[first:last].max() > _ONSET
    ]
