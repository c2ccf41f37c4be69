"""The pass over a meeting that gathers what is known of each frame before any speaker is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonorant.dsp.pitch import track_pitch
from sonorant.meetings.room.cues import overlap_cues
from sonorant.meetings.room.delays import GROUP, DelayCurves
from sonorant.meetings.room.frames import HOP, RATE, STEP, frames_in
from sonorant.meetings.room.microphones import Microphones
from sonorant.meetings.room.overlap import normalised
from sonorant.meetings.room.voices import voice_frames
from sonorant.parallel import parallel_map
from sonorant.pretrained.segmentation import CLASSES, WINDOW, SegmentationNetwork
from sonorant.pretrained.voice import VoiceDetector
from sonorant.types import Floats, Progress, no_progress

_BLOCK = 128 * GROUP * STEP
_MARGIN = 4 * GROUP
_CEPSTRA = 13
_PASSES = 4  # windows of the network over each frame


@dataclass(frozen=True)
class Evidence:
    voice: Floats  # see `voice_frames`
    delays: Floats | None  # see `DelayCurves`
    cues: dict[str, Floats]  # see `overlap_cues`; empty unless asked for


class Window(NamedTuple):
    """The pretrained network's view of some frames. Its speakers are known only within it."""

    frames: slice
    classes: Floats

    @property
    def weights(self) -> Floats:
        """The network knows least at its edges."""
        count = len(self.classes)
        return np.sin(np.pi * (np.arange(count, dtype=np.float32)[:, None] + 0.5) / count)


def listen(
    microphones: Microphones,
    *,
    cues: bool,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Evidence:
    curves = DelayCurves(microphones) if len(microphones) > 1 else None
    detector = VoiceDetector() if cues else None

    def hear(block: tuple[int, int]) -> dict[str, Floats]:
        samples = microphones.read(block[0] - _MARGIN, block[1] + _MARGIN)
        pitch = track_pitch(samples[0], RATE, step=STEP)
        found = overlap_cues(samples, pitch, detector) if detector else {}
        found["voice"] = voice_frames(samples[0], pitch)
        found = {name: values[_MARGIN:-_MARGIN] for name, values in found.items()}
        if curves:
            found["delays"] = curves(samples[:, _MARGIN * HOP : -_MARGIN * HOP])
        return found

    blocks, parts = list(microphones.blocks(_BLOCK)), []
    for part in parallel_map(hear, blocks, jobs):
        parts.append(part)
        progress("Listening", len(parts), len(blocks))
    joined = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    voice, delays = joined.pop("voice"), joined.pop("delays", None)
    return Evidence(voice, delays, joined | {"cepstra": voice[:, :_CEPSTRA]} if cues else {})


def segment(
    microphones: Microphones,
    network: SegmentationNetwork,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Window]:
    """Windows that overlap, and cover every frame."""
    size = frames_in(WINDOW)
    latest = max(microphones.frames - size, 0)
    passes = _PASSES if len(microphones) == 1 else _PASSES // 2

    def view(first: int) -> Window:
        last = min(first + size, microphones.frames)
        places = (np.arange(last - first) + 0.5) * HOP
        samples = microphones.read(first, first + size, 1)[0]
        return Window(slice(first, last), network.probabilities(samples, places))

    firsts, windows = [*range(0, latest, size // passes), latest], []
    for window in parallel_map(view, firsts, jobs):
        windows.append(window)
        progress("Finding overlaps", len(windows), len(firsts))
    return windows


def window_counts(windows: list[Window]) -> Floats:
    """(frames, 3): the probabilities that none, one and several are speaking."""
    counts = np.eye(3)[CLASSES.sum(axis=1).astype(int)]
    total = np.zeros((windows[-1].frames.stop, 3))
    for window in windows:
        total[window.frames] += window.weights * (window.classes @ counts)
    return normalised(total)
