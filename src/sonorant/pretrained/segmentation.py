"""Who of up to three speakers is talking in ten seconds: pyannote's segmentation 3.0 (MIT)."""

from pathlib import Path

import numpy as np

from sonorant.pretrained.runtime import open_session
from sonorant.pretrained.store import fetched
from sonorant.types import Doubles, Floats

REPOSITORY, FILE = "onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"
WINDOW = 10.0  # seconds
# Which speakers each of the network's classes stands for.
CLASSES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)

_DIGEST = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"
_HOP, _SPAN = 270, 991  # samples between the network's frames, and that each one sees
_LEVEL = 0.1  # the network levels its input too, but not one that is very quiet


class SegmentationNetwork:
    """Downloads the network (6 MB) unless given its file. Safe to use from several threads."""

    def __init__(self, path: Path | None = None) -> None:
        self._session = open_session(path or fetched(REPOSITORY, FILE, _DIGEST))

    def probabilities(self, samples: Floats, places: Doubles) -> Floats:
        """(places, CLASSES) for a WINDOW at 16 kHz. The places are counted in its samples."""
        levelled = samples * np.float32(_LEVEL / max(float(samples.std()), 1e-9))
        scores = self._session.run(None, {"input_values": levelled[None, None]})[0][0]
        nearest = np.rint((places - _SPAN / 2) / _HOP).astype(int).clip(0, len(scores) - 1)
        probabilities: Floats = np.exp(scores[nearest])
        return probabilities
