"""A feed-forward network as a scorer of HMM states. It runs on NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.precision import compact, half_rounded
from sonorant.types import Floats, Ints, State

Layers = Sequence[Any]  # each an `Affine`, or in training a quicker function like it

_MOST_REACH = 1000  # frames
_LEAF_SHARE = 4  # within a branch, the states read one in so many of the last hidden units
_TINY = 1e-30


class Wiring(NamedTuple):
    """How the layers are joined. The default is a plain multilayer perceptron."""

    # For each of the first hidden layers, the frames of the layer below that it reads, in order,
    # relative to its own. On the first layer alone this is a window of context; on several, it
    # makes a time-delay network.
    delays: tuple[tuple[int, ...], ...] = ()
    # Whether each hidden layer adds its input, where that is as wide, and is scaled to unit power.
    residual: bool = False
    # For a hierarchical output, the branch of each state. The last two layers then choose a
    # branch, and a state within it.
    branches: Ints | None = None

    @property
    def reach(self) -> tuple[int, int]:
        """How many frames before and after its own an output depends on."""
        return -sum(taps[0] for taps in self.delays), sum(taps[-1] for taps in self.delays)

    def shapes(self, inputs: int, hidden: Sequence[int], states: int) -> list[tuple[int, int]]:
        """Of the layers' matrices."""
        sizes = [inputs, *hidden]
        taps = [*map(len, self.delays), *[1] * len(hidden)]
        shapes = [(n * a, b) for n, a, b in zip(taps, sizes, hidden, strict=False)]
        if self.branches is None:
            return [*shapes, (sizes[-1], states)]
        branches = int(self.branches.max()) + 1
        return [*shapes, (sizes[-1], branches), (sizes[-1] // _LEAF_SHARE, states)]


# In these two, `xp` is NumPy, or `jax.numpy` when training differentiates them.


def last_hidden(layers: Layers, wiring: Wiring, frames: Any, xp: Any, stride: int = 1) -> Any:
    """For every `stride`th of the frames that have their whole reach, along the last axis but one.

    The stride must divide all delays but the first layer's.
    """
    for depth, layer in enumerate(layers[: -1 if wiring.branches is None else -2]):
        below = frames
        if depth < len(wiring.delays):
            step, unit = (1, stride) if depth else (stride, 1)
            taps = [delay // unit for delay in wiring.delays[depth]]
            count = frames.shape[-2] - (taps[-1] - taps[0])
            views = [frames[..., t - taps[0] : t - taps[0] + count : step, :] for t in taps]
            below, frames = views[taps.index(0)], xp.concatenate(views, axis=-1)
        frames = xp.maximum(layer(frames), 0)
        if wiring.residual:
            if depth and below.shape == frames.shape:
                frames += below
            frames *= ((frames * frames).mean(axis=-1, keepdims=True) + 1e-5) ** -0.5
    return frames


class Output(NamedTuple):
    """A state's log posterior is its logit plus its branch's offset. A flat output has one."""

    read: Any  # what the last layer made the logits from
    logits: Any
    offsets: Any

    def log_posteriors(self, wiring: Wiring) -> Any:
        flat = wiring.branches is None
        return self.logits + (self.offsets if flat else self.offsets[..., wiring.branches])


def output(layers: Layers, wiring: Wiring, hidden: Any, xp: Any) -> Output:
    if wiring.branches is None:
        logits = layers[-1](hidden)
        return Output(hidden, logits, -log_sum(logits, xp))
    read = hidden[..., : hidden.shape[-1] // _LEAF_SHARE]
    logits, choices = layers[-1](read), layers[-2](hidden)
    members = np.eye(choices.shape[-1], dtype=np.float32)[wiring.branches]
    return Output(read, logits, choices - log_sum(choices, xp) - log_sum(logits, xp, members))


def log_sum(logits: Any, xp: Any = np, members: Floats | None = None) -> Any:
    """Of the exponentials along the last axis: of all, or of each column's `members`."""
    peak = logits.max(axis=-1, keepdims=True)
    if xp is not np:
        from jax.lax import stop_gradient

        peak = stop_gradient(peak)  # it cancels, and is slow to differentiate
    values = xp.exp(logits - peak)
    sums = values.sum(axis=-1, keepdims=True) if members is None else values @ members + _TINY
    return xp.log(sums) + peak


@dataclass(frozen=True, eq=False)
class Network:
    name: ClassVar[str] = "mlp"

    layers: tuple[Affine, ...]
    log_priors: Floats
    wiring: Wiring = field(default_factory=Wiring)

    @property
    def state_count(self) -> int:
        return len(self.log_priors)

    @property
    def size(self) -> int:
        return sum(layer.matrix.size + layer.shift.size for layer in self.layers)

    def run(self, frames: Floats, first: int = 0, end: int | None = None) -> Output:
        """For the frames from `first` to `end`. Past the edges, the outermost frames repeat."""
        before, after = self.wiring.reach
        end = len(frames) if end is None else min(end, len(frames))
        frames = frames.take(np.arange(first - before, end + after), axis=0, mode="clip")
        hidden = last_hidden(self.layers, self.wiring, frames, np)
        return output(self.layers, self.wiring, hidden, np)

    def log_posteriors(self, frames: Floats) -> Floats:
        """(frames, states) values."""
        posteriors: Floats = self.run(frames).log_posteriors(self.wiring)
        return posteriors

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        """Posteriors over priors: likelihoods, but for a factor that all states share."""
        return np.ascontiguousarray((self.log_posteriors(frames) - self.log_priors).T[state_ids])

    def rounded(self) -> Self:
        layers = (Affine(half_rounded(a.matrix), a.shift) for a in self.layers)
        return replace(self, layers=tuple(layers))

    def state(self) -> State:
        layers = (Affine(compact(a.matrix), a.shift) for a in self.layers)
        state = {"layers": [layer.state() for layer in layers], "log_priors": self.log_priors}
        return state | {"wiring": self.wiring._asdict()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        layers = tuple(map(Affine.from_state, state["layers"]))
        log_priors, wiring = state["log_priors"].astype(np.float32), _wiring(state.get("wiring"))
        hidden = [len(layer.shift) for layer in layers[: -1 if wiring.branches is None else -2]]
        inputs = len(layers[0].matrix) // len((*wiring.delays, [0])[0]) if layers else 0
        shapes = wiring.shapes(inputs, hidden, len(log_priors))
        if not (
            [layer.matrix.shape for layer in layers] == shapes
            and len(wiring.delays) <= len(hidden)
            and log_priors.ndim == 1
            and (wiring.branches is None or wiring.branches.shape == log_priors.shape)
            and all(np.isfinite(part).all() for layer in layers for part in (*layer, log_priors))
        ):
            raise ValueError("its network is inconsistent")
        return cls(layers, log_priors, wiring)


def _wiring(state: State | None) -> Wiring:
    if state is None:
        return Wiring()
    delays = tuple(tuple(map(int, taps)) for taps in state["delays"])
    branches = None if state["branches"] is None else state["branches"].astype(np.int32)
    wiring = Wiring(delays, bool(state["residual"]), branches)
    if not (
        all(0 in taps and list(taps) == sorted(taps) for taps in delays)
        and sum(wiring.reach) <= _MOST_REACH
        and (branches is None or branches.min() >= 0)
    ):
        raise ValueError("its network's wiring is inconsistent")
    return wiring
