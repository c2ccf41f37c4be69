"""The two forms of a network's conditional table.

Outcomes fall into groups, and a table gives the probability of an outcome within its group. Each
column holds one parent's values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sonorant.jit import kernel
from sonorant.lm.context_tree import ContextTree, key_steps, stored_keys
from sonorant.lm.stored_values import stored_numbers
from sonorant.ngram.model import node_keys
from sonorant.types import Array, Doubles, Ints, State

_STEPS = 8  # of expectation maximisation
_UNSEEN = 0.5  # added to each outcome's count
_LEAST_EXPLAINED = 0.1  # events, for a cause to be kept
_LEAST_RATE, _MOST_RATE = 1e-20, 1e6


@dataclass(frozen=True, eq=False)
class BackoffTable:
    """Interpolated Kneser-Ney, which drops the last parent first."""

    groups: Ints
    tree: ContextTree

    @classmethod
    def trained(cls, groups: Ints, columns: Sequence[Ints], outcomes: Ints, size: int) -> Self:
        return cls(groups, ContextTree.grown([groups[outcomes], *columns], outcomes, size)[0])

    def __len__(self) -> int:
        return sum(len(depth.pairs) for depth in self.tree.depths)

    def probabilities(self, columns: Sequence[Ints], outcomes: Ints) -> Doubles:
        groups = self.groups[outcomes]
        lower: Doubles = 1 / np.bincount(self.groups)[groups]
        walk = self.tree.walk([groups, *columns], outcomes)
        for found, shares in zip(walk, self.tree.smoothed, strict=True):
            lower[found.rows] = found.interpolated(shares, lower)
        return lower

    def state(self) -> State:
        return self.tree.state()

    @classmethod
    def from_state(cls, state: State, groups: Ints, parents: int, size: int) -> Self:
        return cls(groups, ContextTree.from_state(state, size, 1 + parents))


@dataclass(frozen=True, eq=False)
class NoisyOrTable:
    """Each parent alone may cause an outcome, and so may a leak, so only pairs are stored.

    A cause fails with the probability exp(-rate). The chances that each outcome is caused are
    scaled to sum to one.
    """

    groups: Ints
    size: int
    keys: Sequence[Array]  # for each parent: of a group, a value and an outcome
    rates: Sequence[Array]
    leaks: Doubles

    @classmethod
    def trained(cls, groups: Ints, columns: Sequence[Ints], outcomes: Ints, size: int) -> Self:
        own = groups[outcomes]
        keys, places, exposures, trusts = [], [], [], []
        for column in columns:
            cause = node_keys(own, column, size)
            pairs, place, counts = np.unique(
                cause * size + outcomes, return_inverse=True, return_counts=True
            )
            owners = np.unique(pairs // size, return_inverse=True)[1]
            keys.append(pairs)
            places.append(place)
            exposures.append(np.bincount(owners, counts)[owners])
            trusts.append(1 - 1 / counts)  # an event is no evidence for its own cause
        chances = np.bincount(own, minlength=groups.max() + 1)[groups] + 1
        leaks, rates = np.ones(len(groups)), list(trusts)
        for _ in range(_STEPS):
            total = leaks[outcomes] + sum(r[p] for r, p in zip(rates, places, strict=True))
            credit = -1 / np.expm1(-total)
            leaks = (leaks * np.bincount(outcomes, credit, len(groups)) + _UNSEEN) / chances
            rates = [
                rate * np.bincount(place, credit) * trust / exposure
                for rate, place, trust, exposure in zip(
                    rates, places, trusts, exposures, strict=True
                )
            ]
        kept = [
            r * exposure > _LEAST_EXPLAINED for r, exposure in zip(rates, exposures, strict=True)
        ]
        keys = [pairs[keep] for pairs, keep in zip(keys, kept, strict=True)]
        rates = [rate[keep].astype(np.float32) for rate, keep in zip(rates, kept, strict=True)]
        return cls(groups, size, keys, rates, leaks)

    def __len__(self) -> int:
        return len(self.leaks) + sum(map(len, self.keys))

    def probabilities(self, columns: Sequence[Ints], outcomes: Ints) -> Doubles:
        groups, start = self.groups[outcomes], 0
        spans = np.empty((len(outcomes), len(columns), 2), np.int64)
        for parent, (keys, column) in enumerate(zip(self.keys, columns, strict=True)):
            causes = node_keys(groups, column, self.size)[:, None] + np.arange(2)
            spans[:, parent] = start + np.searchsorted(keys, causes * self.size)
            start += len(keys)
        leaked: Array = np.bincount(self.groups, -np.expm1(-self.leaks))[groups]
        return _noisy_or(spans, *self._joined, self.leaks, leaked, outcomes)

    @cached_property
    def _joined(self) -> tuple[Array, Doubles]:
        keys = np.concatenate([np.empty(0, np.int64), *self.keys])
        return keys % self.size, np.concatenate([np.empty(0), *self.rates])

    def state(self) -> State:
        return {"keys": [*map(key_steps, self.keys)], "rates": [*self.rates], "leaks": self.leaks}

    @classmethod
    def from_state(cls, state: State, groups: Ints, parents: int, size: int) -> Self:
        keys = list(map(stored_keys, state["keys"]))
        if len(keys) != parents or any((groups[k % size] != k // size**2).any() for k in keys):
            raise ValueError("a table does not fit its parents")
        rates = [
            stored_numbers(stored, len(own), least=_LEAST_RATE, most=_MOST_RATE)
            for stored, own in zip(state["rates"], keys, strict=True)
        ]
        leaks = stored_numbers(state["leaks"], len(groups), least=_LEAST_RATE, most=_MOST_RATE)
        return cls(groups, size, keys, rates, leaks)


Table = BackoffTable | NoisyOrTable


@kernel
def _noisy_or(
    spans: Array, caused: Array, rates: Doubles, leaks: Doubles, leaked: Doubles, outcomes: Ints
) -> Doubles:
    """`spans` has the causes of each row, which are set up only when they change."""
    failing, survivals = np.exp(-leaks), np.exp(-rates)
    fails, result, gained = failing.copy(), np.empty(len(outcomes)), 0.0
    for i in range(len(outcomes)):
        is_new = i == 0
        for parent in range(spans.shape[1] * (i > 0)):
            for edge in range(2):
                is_new |= spans[i, parent, edge] != spans[i - 1, parent, edge]
        if is_new:
            gained = 0.0
            for parent in range(spans.shape[1] * (i > 0)):
                for k in range(spans[i - 1, parent, 0], spans[i - 1, parent, 1]):
                    fails[caused[k]] = failing[caused[k]]
            for parent in range(spans.shape[1]):
                for k in range(spans[i, parent, 0], spans[i, parent, 1]):
                    gained += fails[caused[k]] * (1 - survivals[k])
                    fails[caused[k]] *= survivals[k]
        result[i] = (1 - fails[outcomes[i]]) / (leaked[i] + gained)
    return result
