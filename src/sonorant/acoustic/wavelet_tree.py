"""Scores states by the wavelet transform of each frame's waveform."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.acoustic.acoustic_model import Observed
from sonorant.acoustic.hidden_tree import ROOT, HiddenTrees
from sonorant.acoustic.scaling import Scaling
from sonorant.dsp.wavelet_packets import wavelet_bands
from sonorant.types import Doubles, Floats, Ints, State

Shape = Literal["tree", "chain", "independent"]

_PRE_EMPHASIS = 0.97
_BATCH = 512  # frames
_FLOOR = 1e-4  # of a frame's mean square: what lies further below says nothing
_LOUDNESS = 0.7  # of a standard deviation of the speaker's level, as a log energy
_MOST_LOUDNESS = 6.0  # standard deviations
_LONGEST_WINDOW, _LONGEST_FILTER = 4096, 256


@dataclass(frozen=True, eq=False)
class WaveletFrames:
    """Samples to the log mean square of each node's coefficients."""

    lowpass: Doubles  # the wavelet's filter
    hop: int  # samples
    window: int
    octaves: int
    splits: int  # an octave has 2 ** splits bands
    block: int  # neighbouring coefficients of a band that make a node

    def __call__(self, samples: Floats, loudness: Floats) -> Floats:
        """`loudness` is each frame's log energy, normalised for its speaker. It takes the place of
        the frame's own level, so that the gain of a recording does not matter."""
        count, lead = len(loudness), (self.window - self.hop) // 2 + 1
        samples = samples if len(samples) else np.zeros(1, np.float32)
        padded = np.pad(samples, (lead, self.window + self.hop), "symmetric")
        emphasised = padded[1:] - np.float32(_PRE_EMPHASIS) * padded[:-1]
        windows = sliding_window_view(emphasised, self.window)[:: self.hop]
        squares = np.empty((count, self.window // self.block), np.float32)
        for first in range(0, count, _BATCH):
            own = np.arange(first, min(first + _BATCH, count))
            found = windows[own.clip(max=len(windows) - 1)] @ self._basis
            found = found.reshape(len(own), -1, self.block)
            squares[own] = np.einsum("tnk,tnk->tn", found, found) + np.float32(1e-30)
        logs: Floats = np.log(squares / squares.mean(axis=1, keepdims=True) + np.float32(_FLOOR))
        logs += np.float32(_LOUDNESS) * loudness.clip(-_MOST_LOUDNESS, _MOST_LOUDNESS)[:, None]
        return logs

    def parents(self, shape: Shape) -> Ints:
        """In a tree, a node's parent is at the same time in the band below, and so the next
        coarser scale. In a chain it is the one before it in its own band."""
        counts = [len(band) // self.block for band in self._bands]
        parents = np.full(sum(counts), ROOT, np.int32)
        for band, (end, count) in enumerate(zip(np.cumsum(counts), counts, strict=True)):
            first, below = end - count, counts[band - 1]
            if shape == "tree" and band:
                parents[first:end] = first - below + np.arange(count) * below // count
            elif shape == "chain":
                parents[first + 1 : end] = np.arange(first, end - 1)
        return parents

    @cached_property
    def _bands(self) -> list[Doubles]:
        return wavelet_bands(self.window, self.lowpass, levels=self.octaves, splits=self.splits)

    @cached_property
    def _basis(self) -> Floats:
        taper = np.sqrt(np.sin(np.pi * (np.arange(self.window) + 0.5) / self.window))
        return np.ascontiguousarray((np.concatenate(self._bands) * taper).T, np.float32)


@dataclass(frozen=True, eq=False)
class WaveletTreeModel:
    name: ClassVar[str] = "wavelet-tree"
    outside_cost: ClassVar[float] = 0.0

    analysis: WaveletFrames
    trees: HiddenTrees
    scaling: Scaling

    @property
    def state_count(self) -> int:
        return self.trees.state_count

    @property
    def size(self) -> int:
        return self.trees.size

    def observe(self, piece: Observed) -> Floats:
        return self.analysis(piece.samples, piece.frames[:, 0])

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        return self.scaling(self.trees.score(frames, state_ids), state_ids)

    def state(self) -> State:
        return {
            "analysis": asdict(self.analysis),
            "trees": self.trees.state(),
            "scaling": self.scaling._asdict(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        analysis, trees = WaveletFrames(**state["analysis"]), HiddenTrees.from_state(state["trees"])
        lowpass, *sizes = vars(analysis).values()
        hop, window, octaves, splits, block = sizes
        if not (
            all(isinstance(size, int) and 0 <= size <= _LONGEST_WINDOW for size in sizes)
            and 0 < hop <= window == block * len(trees.parents)
            and window % (block << (octaves + splits)) == 0
            and lowpass.ndim == 1
            and len(lowpass) <= _LONGEST_FILTER
            and abs(lowpass @ lowpass - 1) < 1e-6
        ):
            raise ValueError("its wavelet transform is inconsistent")
        return cls(analysis, trees, Scaling.from_state(state["scaling"]))
