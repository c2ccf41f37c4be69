"""A network's posteriors over their priors as the HMM's scorer, alone or with the Gaussians."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from sonorant.acoustic.acoustic_model import Observed
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.network import Network, log_sum
from sonorant.acoustic.scaling import Scaling
from sonorant.types import Floats, Ints, State

_CHUNK = 512  # frames that go through the network at a time


@dataclass(frozen=True, eq=False)
class Hybrid:
    """A frame's row holds what the last layer reads, the offsets that make its logits posteriors,
    the score of speech in general, and the features. That is far less than all states' scores."""

    name: ClassVar[str] = "hybrid"
    outside_cost: ClassVar[float] = 0.0

    network: Network
    scaling: Scaling
    gaussians: Gmm | None = None
    share: float = 0.0  # of the Gaussians in each score

    @property
    def state_count(self) -> int:
        return self.network.state_count

    @property
    def size(self) -> int:
        return self.network.size + (self.gaussians.size if self.gaussians else 0)

    def observe(self, piece: Observed) -> Floats:
        return self.rows(piece.features)

    def rows(self, features: Floats, first: int = 0, end: int | None = None) -> Floats:
        """For the frames from `first` to `end`."""
        network, noise = self.network, self.scaling.noise_state
        end = len(features) if end is None else end
        general_at = len(network.layers[-1].matrix) + self._branches.max() + 1
        rows = np.empty((end - first, general_at + 1 + features.shape[1]), np.float32)
        for start in range(first, end, _CHUNK):
            stop = min(start + _CHUNK, end)
            found = network.run(features, start, stop)
            # The states from the noise state on are speech; those before it are the pause's.
            speech = log_sum(found.log_posteriors(network.wiring)[:, noise:])
            parts = found.read, found.offsets, speech - log_sum(network.log_priors[noise:])
            np.concatenate([*parts, features[start:stop]], 1, rows[start - first : stop - first])
        return rows

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        weights, shifts = self._by_state
        read = weights.shape[1]
        general_at = read + self._branches.max() + 1
        ratios = weights[state_ids] @ frames[:, :read].T
        ratios += shifts[state_ids]
        ratios += frames[:, read:general_at].T[self._branches[state_ids]]
        ratios[state_ids == self.scaling.noise_state] = frames[:, general_at]
        scores = self.scaling(ratios, state_ids)
        if self.gaussians:
            theirs = self.gaussians.score(frames[:, general_at + 1 :].copy(), state_ids)
            scores += np.float32(self.share) * (theirs - scores)
        return scores

    @cached_property
    def _by_state(self) -> tuple[Floats, Floats]:
        matrix, shift = self.network.layers[-1]
        return np.ascontiguousarray(matrix.T), (shift - self.network.log_priors)[:, None]

    @cached_property
    def _branches(self) -> Ints:
        branches = self.network.wiring.branches
        return np.zeros(self.state_count, np.int32) if branches is None else branches

    def state(self) -> State:
        return {
            "network": self.network.state(),
            "scaling": self.scaling._asdict(),
            "gaussians": self.gaussians and self.gaussians.state(),
            "share": self.share,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        network, scaling = (
            Network.from_state(state["network"]),
            Scaling.from_state(state["scaling"]),
        )
        gaussians = Gmm.from_state(state["gaussians"]) if state["gaussians"] else None
        inputs = len(network.layers[0].matrix) // len(network.wiring.delays[0])
        if not (
            0 <= scaling.noise_state < network.state_count
            and 0 <= state["share"] <= 1
            and (gaussians or network).state_count == network.state_count
            and (not gaussians or gaussians.means.shape[1] == inputs)
        ):
            raise ValueError("its network does not fit its Gaussians")
        return cls(network, scaling, gaussians, float(state["share"]))
