"""Two voices out of two channels, by adaptive decorrelation filtering (Weinstein et al. 1993).

Each output is one channel less a filtered copy of the other. The filters adapt until the outputs
are uncorrelated, as in Yen and Zhao (1999).
"""

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Floats

_EMPHASIS = 0.95  # a flatter spectrum converges sooner
_PACES = 0.02, 0.01, 0.004  # one for each pass over the sound


def decorrelate(pair: Floats, *, taps: int = 256) -> Floats:
    """(2, samples) in and out. Each keeps its level, and the voice that reaches it first."""
    flat = pair.astype(np.float32)
    flat[:, 1:] -= _EMPHASIS * pair[:, :-1]
    scales = flat.std(axis=1, keepdims=True) + 1e-12
    padded = np.pad(flat / scales, [(0, 0), (taps, 0)])
    filters = np.zeros((2, taps), np.float32)
    for pace in _PACES:
        _adapt(padded, filters, pace)
    even = pair / scales
    leaks = [
        np.convolve(x, np.r_[0, f[::-1]])[: len(x)]
        for x, f in zip(even[::-1], filters, strict=True)
    ]
    outputs: Floats = (even - leaks).astype(np.float32)
    outputs *= pair.std(axis=1, keepdims=True) / (outputs.std(axis=1, keepdims=True) + 1e-12)
    return outputs


@kernel
def _adapt(inputs: Floats, filters: Floats, pace: float) -> None:
    """A filter's last tap is for the sample before the present one."""
    taps = filters.shape[1]
    outputs = np.zeros_like(inputs)
    for n in range(taps, inputs.shape[1]):
        energy = np.float32(0.1 * taps)
        for own in range(2):
            other, weights, leak = inputs[1 - own, n - taps : n], filters[own], np.float32(0)
            for k in range(taps):
                leak += weights[k] * other[k]
                energy += other[k] * other[k]
            outputs[own, n] = inputs[own, n] - leak
        loud = outputs[0, n] ** 2 + outputs[1, n] ** 2
        keep = np.float32(0.9 if loud > energy else 1)  # filters that run away are reined in
        energy += loud
        for own in range(2):
            other, weights = outputs[1 - own, n - taps : n], filters[own]
            step = np.float32(min(max(pace * outputs[own, n] / energy, -1e-3), 1e-3))
            for k in range(taps):
                weights[k] = keep * weights[k] + step * other[k]
