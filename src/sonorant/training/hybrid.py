"""Train a network on the Gaussians' alignments, to score their tied states."""

import logging
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, Literal

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.hybrid import Hybrid
from sonorant.acoustic.network import Network, Wiring
from sonorant.acoustic.network_training import (
    Learning,
    Optimiser,
    fit_layers,
    random_layers,
    require_jax,
)
from sonorant.acoustic.scaling import Scaling
from sonorant.choices import check_range
from sonorant.errors import UsageError
from sonorant.model.hmms import Hmms
from sonorant.training.estimation import fit_scaling
from sonorant.training.method import AcousticMethod, NothingLearned
from sonorant.training.recipe import Plan
from sonorant.training.shard import Shard
from sonorant.training.stretches import Stretches
from sonorant.training.trainer import Trainer
from sonorant.types import Array, Floats, Ints

logger = logging.getLogger(__name__)

_FEWEST_FRAMES = 100  # for a state, on average
_MANY_STATES = 2000  # for little speech, so many can only be the English model's
_MOST_WEIGHTS = 50_000_000  # in the hidden layers
# The width rises, and the epochs fall, with this power of the hours of speech.
_GROWTH = 0.3
_WIDTH_AT_AN_HOUR, _WIDTHS, _WIDTH_STEP = 192, (128, 768), 32
_EPOCHS_AT_AN_HOUR, _EPOCHS = 18, (5, 30)
_RATES = {"muon": 8e-3, "adam": 4e-3, "sgd": 0.3, "scg": 0.0}
_DECAYS = {"muon": 0.1, "adam": 0.1, "sgd": 1e-4, "scg": 0.0}
_SEQUENCE_SHARE, _SEQUENCE_RATE = 0.35, 0.3  # of the epochs; of the first phase's rate
_BLEND, _SEQUENCE_BLEND = 0.5, 0.3
_TRUST = 0.68  # in the network's scores against the language model; the Gaussians' is 1


@dataclass(frozen=True)
class NetworkMethod(AcousticMethod):
    passes: ClassVar[int] = 50

    layers: int = 3  # hidden ones, besides a last of half the width
    width: int | None = None  # by default, this and the epochs follow the amount of speech
    epochs: int | None = None
    loss: Literal["cross-entropy", "squares"] = "cross-entropy"
    sequence: bool = True  # the last epochs train on sequences, by maximum mutual information
    optimiser: Optimiser = "muon"
    rate: float | None = None
    output: Literal["flat", "hierarchical"] = "flat"  # a phone, and then a state of it
    augment: bool = True
    gaussians: float = 0.35  # their share in each score
    seed: int = 0

    def delays(self) -> tuple[tuple[int, ...], ...]:
        raise NotImplementedError

    def check(self) -> None:
        check_range("layers", self.layers, 1, 16)
        check_range("width", self.width, 8, 4096)
        check_range("epochs", self.epochs, 1, 10_000)
        check_range("rate", self.rate, 1e-7, 1000)
        check_range("gaussians", self.gaussians, 0, 1)
        check_range("seed", self.seed, 0, 2**32)
        hidden = [self.width or 0] * self.layers
        if sum(a * b for a, b in Wiring(self.delays()).shapes(0, hidden, 0)) > _MOST_WEIGHTS:
            cause = f"a network cannot be larger than {_MOST_WEIGHTS:,} weights"
            raise UsageError(cause, "Ask for fewer or narrower layers.")
        require_jax()

    def fit(self, trainer: Trainer, plan: Plan) -> Hybrid:
        model = trainer.model
        network = self._network(trainer).rounded()
        plain = Hybrid(network, Scaling(noise_state=model.hmms.noise_state))

        def observe(shard: Shard, frames: Ints) -> Floats:
            rows = [plain.rows(shard.features, frame, frame + 1) for frame in frames.tolist()]
            return np.concatenate(rows or [plain.rows(shard.features, 0, 0)])

        gaussians = model.scorer.rounded() if self.gaussians else None
        # Its evidence for speech is steady, so all that exceeds the Gaussians' can be taken off.
        scaling = fit_scaling(trainer, plain, observe, _TRUST, discount=1.0)
        return Hybrid(network, scaling, gaussians, self.gaussians)

    def _network(self, trainer: Trainer) -> Network:
        model, utterances = trainer.model, list(chain.from_iterable(trainer.shards.map(_aligned)))
        frames, states = sum(len(path) for _, path in utterances), model.scorer.state_count
        step = model.front_end.step
        if frames < _FEWEST_FRAMES * states:
            raise NothingLearned(
                f"{frames * step:.0f} s of speech is too little to train a network on",
                f"It needs {_FEWEST_FRAMES * states * step:.0f} s for {states} states"
                + ("." if states < _MANY_STATES else "; `--start flat` makes fewer."),
            )
        growth = (frames * step / 3600) ** _GROWTH
        steps = round(np.clip(_WIDTH_AT_AN_HOUR * growth, *_WIDTHS) / _WIDTH_STEP)
        width = self.width or _WIDTH_STEP * steps
        epochs = self.epochs or round(np.clip(_EPOCHS_AT_AN_HOUR / growth, *_EPOCHS))

        branches = _phones(model.hmms) if self.output == "hierarchical" else None
        wiring = Wiring(self.delays(), residual=True, branches=branches)
        groups = trainer.shards.training_set().groups
        transforms = [group.transform for group in groups if group.transform is not None]
        data = Stretches(utterances, transforms, states, wiring.reach)
        hidden = [*[width] * self.layers, width // 2]
        layers = random_layers(
            wiring.shapes(utterances[0][0].shape[1], hidden, states), self.seed, 1
        )
        layers[-1] = Affine(layers[-1].matrix / np.float32(3), data.log_priors)
        layers = self._trained(layers, wiring, data, epochs, trainer)
        return Network(data.standardiser.within(layers), data.log_priors, wiring)

    def _trained(
        self, layers: list[Affine], wiring: Wiring, data: Stretches, epochs: int, trainer: Trainer
    ) -> list[Affine]:
        """On frames, and then on sequences."""
        from sonorant.acoustic.network_losses import SequenceLoss, cross_entropy, squares

        loss = squares if self.loss == "squares" else cross_entropy
        rate, decay = self.rate or _RATES[self.optimiser], _DECAYS[self.optimiser]
        late = round(_SEQUENCE_SHARE * epochs) if self.sequence else 0
        ticked, ticks = 0, self.passes - 3  # the other passes align and scale

        def tick(done: int) -> None:
            nonlocal ticked
            while ticked < ticks * done // epochs:
                ticked += 1
                trainer.tick()

        lessons = data.lessons(seed=2 * self.seed, augment=self.augment, blend=_BLEND)
        learning = Learning(self.optimiser, epochs - late, rate, decay)
        fitted = fit_layers(layers, wiring, lessons, loss, learning, tick=tick)
        remedy = "Give a lower rate, or another optimiser."
        if not fitted.improved:
            fault = "diverged" if fitted.diverged else "taught it nothing"
            raise NothingLearned(f"the network's training {fault}", remedy)
        if late and not fitted.diverged:
            fitted = fit_layers(
                fitted.layers,
                wiring,
                data.lessons(seed=2 * self.seed + 1, augment=self.augment, blend=_SEQUENCE_BLEND),
                SequenceLoss(loss, data.log_priors, data.bigram()),
                learning._replace(epochs=late, rate=_SEQUENCE_RATE * rate),
                tick=lambda done: tick(epochs - late + done),
            )
        if fitted.diverged:
            logger.warning("Training diverged, so the network is its last good one. %s", remedy)
        return fitted.layers


@dataclass(frozen=True)
class Mlp(NetworkMethod):
    title: ClassVar[str] = "Training a multilayer perceptron"

    def delays(self) -> tuple[tuple[int, ...], ...]:
        return (tuple(range(-8, 7, 2)),)


@dataclass(frozen=True)
class Tdnn(NetworkMethod):
    title: ClassVar[str] = "Training a time-delay network"

    layers: int = 5

    def delays(self) -> tuple[tuple[int, ...], ...]:
        """More of the past than of the future. The stride of the lessons divides the later ones."""
        return ((-1, 0, 1), (-3, 0, 3), (-3, 0), (0, 3), (-6, 0), (0, 3), (-6, 0))[: self.layers]


def _aligned(shard: Shard) -> list[tuple[Array, Ints]]:
    """The features, at half precision, and the states of each utterance."""
    pieces = shard.pieces(shard.features)
    return [(pieces[n].astype(np.float16), found.states) for n, found in shard.alignments.items()]


def _phones(hmms: Hmms) -> Ints:
    """The phone of each state, numbered without gaps."""
    return np.unique(hmms.origins[:, 0], return_inverse=True)[1].astype(np.int32)
