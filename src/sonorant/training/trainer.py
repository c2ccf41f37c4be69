"""The reduce steps: each maps over the shards, adds their sums in order, and updates the model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from math import ceil, log

import numpy as np

from sonorant.acoustic.estimator import GmmEstimator
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.transforms import mllt
from sonorant.model.hmms import FIRST_PHONE, Hmms
from sonorant.model.model import Model
from sonorant.training.shard import WORST_FIT, Shard
from sonorant.training.shards import Shards, summed
from sonorant.training.training_set import TrainingSet
from sonorant.training.tying import (
    ContextMoments,
    contexts_of,
    grow_tree,
    phone_questions,
    with_segments,
)
from sonorant.types import Array, Doubles, Floats

_MLLT_FRAMES = 60_000
_NOISE_STAY = 0.9
_PHONE_PRIOR = 20.0  # frames that a phone counts for in a state of a long unit or a lane
_GROWTH = 1.7  # of the number of Gaussians, from one iteration to the next


class Trainer:
    """A model in training, and the data that one stage uses.

    A step is sent with all that it closes over, so it takes the model and not the trainer.
    """

    def __init__(
        self, model: Model, data: TrainingSet, chosen: Array | None, tick: Callable[[], None]
    ) -> None:
        self.workers, self.shards, self.tick = data.workers, Shards(data, chosen, tick), tick
        self.model, self.frame_count = model, self.shards.frame_count
        self.lanes = model.hmms.lanes  # that the next tying makes
        self.worst_fit = WORST_FIT
        self._estimator, self._state_counts = GmmEstimator(), np.zeros(0)
        self.compute_features()

    @property
    def model(self) -> Model:
        return self._model

    @model.setter
    def model(self, model: Model) -> None:
        self._model = model
        self.workers.share(model.lexicon)

    def compute_features(self) -> None:
        self.shards.change(partial(Shard.compute_features, model=self.model))

    def align(self, *, transitions: bool = True) -> None:
        moves = self.shards.change(partial(Shard.align, model=self.model, worst_fit=self.worst_fit))
        if transitions:
            self._update_transitions(moves)

    def expect(self, *, scale: float, beam: float) -> None:
        step = partial(Shard.expect, model=self.model, scale=scale, beam=beam)
        self._update_transitions(self.shards.change(step))

    def speech_frames(self) -> int:
        """As last aligned."""
        return self.shards.total(lambda shard: len(shard.speech.frames))

    def initialise_scorer(self) -> None:
        """One Gaussian for each state, from the present alignments."""
        count = len(self.model.hmms.stays)
        moments = self.shards.total(lambda s: gather_moments(s.features, s.occupancy, count))
        moments = self._near_phones(moments, np.arange(count), np.ones(count))
        self.model = replace(self.model, scorer=self._estimator.initialise(moments))

    def reestimate(self) -> None:
        scorer = self.model.scorer
        statistics = self._near_phones(self._statistics(), scorer.states, scorer.weights)
        self.model = replace(self.model, scorer=self._estimator.update(scorer, statistics))

    def adapt_means(self, seed: Model, prior: float) -> None:
        scorer = self._estimator.adapt(seed.scorer, self._statistics(), prior)
        self.model = replace(self.model, scorer=scorer)

    def grow(self, gaussians: float) -> None:
        """Split and re-estimate, step by step, until there are about this many Gaussians."""
        have = len(self.model.scorer.weights)
        steps = max(1, ceil(log(gaussians / have, _GROWTH)))
        for target in np.geomspace(have, gaussians, steps + 1)[1:]:
            scorer = self._estimator.grow(self.model.scorer, self._state_counts, target)
            self.model = replace(self.model, scorer=scorer)
            self.reestimate()
            self.reestimate()

    def grow_noise_state(self, gaussians: int) -> None:
        """It must cover every sound, so it gets far more Gaussians than the others."""
        state = self.model.hmms.noise_state
        counts = np.where(np.arange(len(self._state_counts)) == state, self._state_counts, 0)
        for _ in range(ceil(log(gaussians / np.diff(self.model.scorer.offsets)[state], 2))):
            scorer = self._estimator.grow(self.model.scorer, counts, gaussians)
            self.model = replace(self.model, scorer=scorer)
            for _ in range(2):
                scorer = self._estimator.update(self.model.scorer, self._statistics(only=state))
                self.model = replace(self.model, scorer=scorer)

    def tie(self, context_free: Hmms, leaves: int, classes: list[set[int]] | None) -> None:
        """New trees and a new scorer. Without `classes`, the questions come from the data."""
        inventory, phone_states = self.model.hmms.inventory, context_free.tree.state_count
        step = partial(Shard.context_moments, hmms=self.model.hmms)
        keys, moments = self.shards.total(step, _merged)
        seen, roots = ContextMoments(contexts_of(keys), moments), context_free.tree.roots
        untied = context_free
        if inventory:
            untied = with_segments(context_free.with_inventory(inventory), seen)
        tree = untied.tree
        if leaves > phone_states:
            most = leaves - phone_states + tree.state_count
            questions = classes or phone_questions(seen, roots)
            tree = grow_tree(seen, roots, questions, most, untied.segment_roots)
        stays = np.full(tree.state_count, 0.5, np.float32)
        self.model = replace(self.model, hmms=replace(untied, tree=tree, stays=stays))
        self._update_transitions(self.shards.change(partial(Shard.retie, model=self.model)))
        if self.lanes > 1:
            self.model = replace(self.model, hmms=self.model.hmms.with_lanes(self.lanes))
            self._update_transitions(
                self.shards.change(partial(Shard.choose_lanes, model=self.model))
            )
        self.initialise_scorer()

    def mllt_rotation(self) -> Floats:
        stride = ceil(self.frame_count / _MLLT_FRAMES)
        step = partial(Shard.mllt_statistics, model=self.model, stride=stride)
        return mllt(*self.shards.total(step))

    def estimate_mllt(self) -> None:
        rotation = self.mllt_rotation()
        scorer = replace(self.model.scorer, means=self.model.scorer.means @ rotation)
        self.model = replace(self.model, projection=self.model.projection @ rotation, scorer=scorer)
        self.compute_features()
        self.reestimate()

    def adapt_speakers(self) -> None:
        self.shards.change(partial(Shard.adapt_speakers, model=self.model))

    def estimate_first_pass_scorer(self) -> None:
        """The same Gaussians for unadapted features, by single-pass retraining."""
        scorer = self.model.scorer
        statistics = self._near_phones(self._unadapted_statistics(), scorer.states, scorer.weights)
        first = self._estimator.update(scorer, statistics, prune=False)
        self.model = replace(self.model, first_pass_scorer=first)

    def adapt_first_pass_means(self, seed: Model, prior: float) -> None:
        first = self._estimator.adapt(seed.unadapted_scorer, self._unadapted_statistics(), prior)
        self.model = replace(self.model, first_pass_scorer=first)

    def _near_phones(self, moments: Doubles, states: Array, weights: Array) -> Doubles:
        """Long units and lanes may be rare, so each state also learns from all of its phone."""
        hmms = self.model.hmms
        if not hmms.inventory and hmms.lanes == 1:
            return moments
        units, positions = hmms.origins[states].T
        roots = hmms.tree.roots[units, positions]
        pooled = np.zeros((roots.max() + 1, moments.shape[1]))
        np.add.at(pooled, roots, moments)
        shares = _PHONE_PRIOR * weights / np.maximum(pooled[roots, 0], _PHONE_PRIOR)
        near: Doubles = moments + (shares * (units >= FIRST_PHONE))[:, None] * pooled[roots]
        return near

    def _unadapted_statistics(self) -> Doubles:
        model, scorer = self.model, self.model.scorer

        def statistics(shard: Shard) -> Doubles:
            gaussians = scorer.share(shard.features, shard.occupancy)
            plain = shard.projected(model, adapted=False)
            return gather_moments(plain, gaussians, len(scorer.weights))

        return self.shards.total(statistics)

    def _statistics(self, *, only: int | None = None) -> Doubles:
        estimator, scorer = self._estimator, self.model.scorer

        def accumulate(shard: Shard) -> Doubles:
            states = shard.occupancy
            states = states if only is None else states.select(states.owners == only)
            return estimator.accumulate(scorer, shard.features, states)

        return self.shards.total(accumulate)

    def _update_transitions(self, moves: list[Doubles]) -> None:
        self._state_counts, stayed = summed(moves)
        stays = np.clip((stayed + 3) / (self._state_counts + 5), 0.05, 0.98).astype(np.float32)
        stays[self.model.hmms.noise_state] = _NOISE_STAY
        self.model = replace(self.model, hmms=replace(self.model.hmms, stays=stays))


def _merged(parts: Iterable[tuple[Array, Doubles]]) -> tuple[Array, Doubles]:
    """Moments by their sorted keys."""
    parts = list(parts)
    keys = reduce(np.union1d, (own_keys for own_keys, _ in parts))
    moments = np.zeros((len(keys), parts[0][1].shape[1]))
    for own_keys, own_moments in parts:
        moments[np.searchsorted(keys, own_keys)] += own_moments
    return keys, moments
