"""What scores the states in the last pass in place of the Gaussians, and how it is stored."""

from typing import NamedTuple, Protocol

from sonorant.search.scorer import Scorer
from sonorant.types import Floats, State


class Observed(NamedTuple):
    """One piece of speech."""

    samples: Floats
    frames: Floats  # from the front end, normalised
    features: Floats  # what the Gaussians score: projected, and adapted to the speaker


class AcousticModel(Scorer, Protocol):
    """Its states are those of the Gaussians that it was trained from.

    Its scores are on their scale, for which the beams and weights are set, and the noise state
    scores as speech in general. Its class reads it back with `from_state`.
    """

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """The number of its parameters."""
        ...

    @property
    def outside_cost(self) -> float:
        """For each frame that recognition takes to be speech outside a grammar."""
        ...

    def observe(self, piece: Observed) -> Floats:
        """A row for each frame. `score` is given blocks of them."""
        ...

    def state(self) -> State: ...


ACOUSTIC_MODELS = {
    "hybrid": "acoustic.hybrid:Hybrid",
    "tandem": "acoustic.tandem:TandemModel",
    "codebook": "acoustic.codebook:DiscreteModel",
    "kohonen": "acoustic.kohonen:KohonenModel",
    "wavelet-tree": "acoustic.wavelet_tree:WaveletTreeModel",
}
