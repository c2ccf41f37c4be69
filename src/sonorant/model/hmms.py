"""The units' hidden Markov models: their shapes, their tied states and their transitions.

Graphs and alignments hold phones. A longer unit, such as a syllable, is a chain of segments, one
for each of its phones, and a segment has tied states of its own. A phone's site says which segment
it is, if any, and where it stands in its word.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from sonorant.jit import kernel
from sonorant.lexicon.inventory import Inventory, joined
from sonorant.search.graph import SILENT, Graph, make_graph
from sonorant.types import Bools, Floats, Ints, State

NO_UNIT = -1  # a node that only joins arcs
PAUSE, NOISE = 0, 1  # every model's first units; both count as a pause in their neighbours' context
FIRST_PHONE = 2
NOISE_LABEL = "spn"
LEAF = -1
PLACE_COLUMN = 3  # of a context
PLACES = 4  # a site is a place, plus this for each step in the segment's number; 0 is no segment
MOST_LANES = 4

_PHONE_STATES = 3
PAUSE_STATES = 5  # an entry, three fully connected ones, and an exit
_NOISE_STATES = 5  # all tied, so that they only set a shortest duration
_CACHED_WORDS = 1 << 17


class Place(IntEnum):
    """Of a phone in its word."""

    ALONE = 0
    FIRST = 1
    INSIDE = 2
    LAST = 3


class Tree(NamedTuple):
    """Decision trees from a context, (left, centre, right, place), to a tied state."""

    roots: Ints  # (units, most states); -1 past a unit's last state
    nodes: Ints  # (nodes, 4): the context's column, a question, yes, no; or LEAF and a state
    questions: Bools  # (questions, values)

    @property
    def state_count(self) -> int:
        return int(np.sum(self.nodes[:, 0] == LEAF))


class Arcs(NamedTuple):
    sources: Ints
    targets: Ints
    weights: Floats


def _no_roots(count: int = 1) -> Ints:
    return np.full((count, PAUSE_STATES), -1, np.int32)


@dataclass(frozen=True, eq=False)
class Hmms:
    phones: tuple[str, ...]  # of the units from FIRST_PHONE on
    tree: Tree
    stays: Floats  # each tied state's self-loop probability
    inventory: Inventory | None = None  # of the long units
    # As the tree's roots, for each segment; -1 where it has its phone's states.
    segment_roots: Ints = field(default_factory=_no_roots)
    lanes: int = 1  # parallel chains in a phone; the trees give the first one's states

    @classmethod
    def context_free(cls, phones: Sequence[str], bases: Sequence[str]) -> Self:
        """One model for each base phone, shared by its stress and tone variants."""
        roots = _no_roots(FIRST_PHONE + len(phones))
        roots[PAUSE], roots[NOISE, :_NOISE_STATES] = np.arange(PAUSE_STATES), PAUSE_STATES
        firsts = PAUSE_STATES + 1 + _PHONE_STATES * np.unique(bases, return_inverse=True)[1]
        roots[FIRST_PHONE:, :_PHONE_STATES] = firsts[:, None] + np.arange(_PHONE_STATES)
        nodes = np.full((roots.max() + 1, 4), LEAF, np.int32)
        nodes[:, 1] = np.arange(len(nodes))
        questions = np.zeros((0, max(len(roots), len(Place))), np.bool_)
        return cls(tuple(phones), Tree(roots, nodes, questions), np.full(len(nodes), 0.7, "f4"))

    @cached_property
    def unit_ids(self) -> dict[str, int]:
        return {phone: unit for unit, phone in enumerate(self.phones, FIRST_PHONE)}

    @cached_property
    def sizes(self) -> Ints:
        """Each unit's number of states."""
        sizes: Ints = (self.tree.roots >= 0).sum(axis=1, dtype=np.int32)
        return sizes

    @cached_property
    def uses_context(self) -> Bools:
        owners, roots = self._all_roots()
        asks = np.any((self.tree.nodes[roots, 0] != LEAF) & (roots >= 0), axis=1)
        return np.bincount(owners, asks) > 0

    @cached_property
    def origins(self) -> Ints:
        """For each tied state, its unit and its position there. Of a phone's stress and tone
        variants, the first stands for all."""
        nodes, (owners, roots) = self.tree.nodes, self._all_roots()
        rows, positions = np.nonzero(roots >= 0)
        firsts = np.unique(self.tree.roots[:, 0], return_index=True, return_inverse=True)
        units = firsts[1][firsts[2]][owners[rows]]
        used, chosen = np.unique(roots[rows, positions], return_index=True)
        of_nodes = np.zeros((len(nodes), 2), np.int32)
        of_nodes[used] = np.column_stack([units, positions])[chosen]
        for node in np.flatnonzero(nodes[:, 0] != LEAF):
            of_nodes[nodes[node, 2:]] = of_nodes[node]
        origins, leaves = np.zeros((len(self.stays), 2), np.int32), nodes[:, 0] == LEAF
        origins[self.twins[:, nodes[leaves, 1]]] = of_nodes[leaves]
        return origins

    @cached_property
    def twins(self) -> Ints:
        """For each lane, its counterpart of each of the trees' states."""
        states = np.arange(self.tree.state_count)
        forks = states > self.noise_state
        twins: Ints = (states + forks * forks.sum() * np.arange(self.lanes)[:, None]).astype("i4")
        return twins

    @property
    def noise_state(self) -> int:
        """The state that is trained on all speech: any sound fits it, and none fits it well."""
        return int(self.tree.nodes[self.tree.roots[NOISE, 0], 1])

    def label(self, unit: int) -> str:
        return self.phones[unit - FIRST_PHONE] if unit >= FIRST_PHONE else ("", NOISE_LABEL)[unit]

    def tied_states(self, contexts: Ints) -> Ints:
        """The states of each (left, centre, right, site) row, padded with -1."""
        return _tied_states(*self.tree, self.segment_roots, contexts)

    def sites(self, units: Ints, places: Ints) -> Ints:
        """Of a row of units in which each word's phones are together."""
        if not self.inventory:
            return places
        firsts, lasts = (np.flatnonzero(places == p).tolist() for p in (Place.FIRST, Place.LAST))
        spelled, segments = units.tolist(), [0] * len(units)
        for first, last in zip(firsts, lasts, strict=True):
            segments[first : last + 1] = self._segments_of(tuple(spelled[first : last + 1]))
        sites: Ints = places + PLACES * np.array(segments, np.int32)
        return sites

    def with_inventory(self, inventory: Inventory) -> Self:
        """Each segment starts with its phone's states."""
        roots = _no_roots(1 + len(joined(inventory.units)))
        return replace(self, inventory=inventory, segment_roots=roots)

    def with_lanes(self, lanes: int) -> Self:
        """Each lane starts with the first one's transitions."""
        twins = replace(self, lanes=lanes).twins
        stays = np.empty(twins.max() + 1, np.float32)
        stays[twins] = self.stays[: twins.shape[1]]
        return replace(self, stays=stays, lanes=lanes)

    def unroll(self, units: Ints, tied_states: Ints, labels: Ints, arcs: Arcs) -> Graph:
        """Replace each node of a graph of units by its states, which inherit its label."""
        return make_graph(*_unroll(units, tied_states, labels, *arcs, self.sizes, self.log_moves))

    def renamed(self, phones: tuple[str, ...], order: list[int]) -> Self:
        """For other units, each like the one at its place in `order`, also as a context."""
        roots, nodes, questions = self.tree
        about_units = ~np.isin(np.arange(len(questions)), nodes[nodes[:, 0] == PLACE_COLUMN, 1])
        wider = np.zeros((len(questions), max(len(order), len(Place))), np.bool_)
        wider[:, : len(Place)] = questions[:, : len(Place)]
        wider[about_units, : len(order)] = questions[about_units][:, order]
        return replace(self, phones=phones, tree=Tree(roots[order], nodes, wider))

    def state(self) -> State:
        state: State = {"phones": list(self.phones), "stays": self.stays, **self.tree._asdict()}
        if self.inventory:
            state |= {"inventory": self.inventory.state(), "segment_roots": self.segment_roots}
        return state | ({"lanes": self.lanes} if self.lanes > 1 else {})

    @classmethod
    def from_state(cls, state: State) -> Self:
        roots, nodes = state["roots"].astype(np.int32), state["nodes"].astype(np.int32)
        questions, stays = state["questions"].astype(np.bool_), state["stays"].astype(np.float32)
        key, asked, *children = nodes.T
        inner, index = key != LEAF, np.arange(len(nodes))
        if not (
            len(roots) == FIRST_PHONE + len(state["phones"])
            and roots.shape[1] >= PAUSE_STATES
            and np.all(np.diff((roots >= 0).astype(int), prepend=1) <= 0)
            and roots[:, 0].min() >= 0
            and roots.max() < len(nodes)
            and len(children) == 2
            and questions.shape[1] >= max(len(roots), len(Place))
            and np.all((key >= LEAF) & (key < 4) & (asked >= 0))
            and np.all(asked < np.where(inner, len(questions), len(stays)))
            and all(np.all(((child > index) & (child < len(nodes)))[inner]) for child in children)
            and np.all((stays > 0) & (stays < 1))
        ):
            raise ValueError("its decision trees are inconsistent")
        inventory = Inventory.from_state(state["inventory"]) if "inventory" in state else None
        own = state.get("segment_roots", _no_roots()).astype(np.int32)
        lanes = int(state.get("lanes", 1))
        hmms = cls(
            tuple(state["phones"]), Tree(roots, nodes, questions), stays, inventory, own, lanes
        )
        if not (
            own.shape == (len(hmms._all_roots()[0]) - len(roots), PAUSE_STATES)
            and own.max() < len(nodes)
            and (inventory is None or roots.shape[1] == PAUSE_STATES)
            and np.all(own[:, _PHONE_STATES:] < 0)
            and lanes in range(1, MOST_LANES + 1)
            and hmms.twins.max() + 1 == len(stays)
            and asked[~inner].max() < hmms.tree.state_count
        ):
            raise ValueError("its units do not fit its decision trees")
        return hmms

    @cached_property
    def log_moves(self) -> Floats:
        """For each state, the log-probabilities of staying and of leaving."""
        moves: Floats = np.log(np.stack([self.stays, 1 - self.stays], axis=1))
        return moves

    def _all_roots(self) -> tuple[Ints, Ints]:
        """The unit of each row of roots, and the rows: the units' and then the segments'."""
        phones = joined(self.inventory.units) if self.inventory else ()
        owners = [*range(len(self.tree.roots)), PAUSE, *map(self.unit_ids.__getitem__, phones)]
        wider = (0, 0), (0, self.tree.roots.shape[1] - PAUSE_STATES)  # imported units may be longer
        segments = np.pad(self.segment_roots, wider, constant_values=-1)
        return np.array(owners, np.int32), np.concatenate([self.tree.roots, segments])

    @cached_property
    def _segments_of(self) -> Callable[[tuple[int, ...]], list[int]]:
        inventory = self.inventory
        assert inventory
        firsts, phones = list(accumulate(map(len, inventory.units), initial=1)), self.phones

        @lru_cache(_CACHED_WORDS)
        def segments_of(word: tuple[int, ...]) -> list[int]:
            segments: list[int] = []
            for unit in inventory.spell(tuple(phones[number - FIRST_PHONE] for number in word)):
                rank = inventory.ranks.get(unit)
                segments += [0] if rank is None else range(firsts[rank], firsts[rank + 1])
            return segments

        return segments_of


@kernel
def _tied_states(
    roots: Ints, nodes: Ints, questions: Bools, segment_roots: Ints, contexts: Ints
) -> Ints:
    states = np.empty((len(contexts), roots.shape[1]), np.int32)
    for row in range(len(contexts)):
        segment, place = divmod(contexts[row, PLACE_COLUMN], PLACES)
        for position in range(roots.shape[1]):
            node = roots[contexts[row, 1], position] if contexts[row, 1] != NO_UNIT else -1
            if segment and segment_roots[segment, position] >= 0:
                node = segment_roots[segment, position]
            while node >= 0 and nodes[node, 0] != LEAF:
                value = place if nodes[node, 0] == PLACE_COLUMN else contexts[row, nodes[node, 0]]
                node = nodes[node, 2 if questions[nodes[node, 1], value] else 3]
            states[row, position] = nodes[node, 1] if node >= 0 else SILENT
    return states


@kernel
def _unroll(
    units: Ints,
    tied_states: Ints,
    unit_labels: Ints,
    unit_sources: Ints,
    unit_targets: Ints,
    unit_weights: Floats,
    sizes: Ints,
    log_moves: Floats,
) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    firsts, room = np.zeros(len(units) + 1, np.int32), len(unit_sources)
    for n in range(len(units)):
        size = sizes[units[n]] if units[n] != NO_UNIT else 1
        firsts[n + 1] = firsts[n] + size
        room += size * size if units[n] == PAUSE else 2 * size
    states, labels = np.empty(firsts[-1], np.int32), np.empty(firsts[-1], np.int32)
    sources, targets = np.empty(room, np.int32), np.empty(room, np.int32)
    weights, count = np.empty(room, np.float32), 0
    for n in range(len(units)):
        first, last = firsts[n], firsts[n + 1] - 1
        for node in range(first, last + 1):
            state = states[node] = tied_states[n, node - first]
            labels[node] = unit_labels[n]
            if state == SILENT:
                continue
            low, high, branches = node, min(node + 1, last), 1
            if units[n] == PAUSE and node < last:
                low, high = min(node, first + 1), last - (node == first)
                branches = high - low
            for target in range(low, high + 1):
                sources[count], targets[count] = node, target
                weights[count] = log_moves[state, int(target != node)]
                if target != node and branches > 1:
                    weights[count] -= np.log(branches)
                count += 1
    for arc in range(len(unit_sources)):
        last = firsts[unit_sources[arc] + 1] - 1
        sources[count], targets[count] = last, firsts[unit_targets[arc]]
        weights[count] = unit_weights[arc]
        if states[last] != SILENT:
            weights[count] += log_moves[states[last], 1]
        count += 1
    return states, labels, sources[:count], targets[:count], weights[:count]
