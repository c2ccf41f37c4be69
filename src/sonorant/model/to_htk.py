"""A model's Gaussians as HTK's models, with the list and the dictionary that go with them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sonorant.decoding.htk import Kind
from sonorant.errors import UsageError
from sonorant.features.htk import HtkFrontEnd, stored_form
from sonorant.formats.labels import escaped
from sonorant.formats.mmf import Hmm, HmmSet, Mixture
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.from_htk import PLACE_SUFFIXES
from sonorant.model.hmms import (
    FIRST_PHONE,
    NO_UNIT,
    NOISE,
    NOISE_LABEL,
    PAUSE,
    PLACE_COLUMN,
    PLACES,
    Arcs,
    Hmms,
    Place,
)
from sonorant.model.model import Model
from sonorant.model.unit_graph import word_places
from sonorant.types import Array, Doubles

SILENCE = "sil"
MOST_LISTED = 20_000_000
_RAREST = 1e-4  # HTK refuses a pronunciation whose probability is written as 0


class Exported(NamedTuple):
    models: HmmSet
    listed: Iterator[str]  # the lines of the tied list
    dictionary: Iterator[str]


def scored_kind(model: Model) -> Kind:
    """What HTK is to call the features that the model's Gaussians score."""
    front_end, size = stored_form(model.front_end), model.front_end.frame_size
    if isinstance(front_end, HtkFrontEnd) and np.array_equal(model.projection, np.eye(size)[:, 1:]):
        return front_end.kind
    return Kind("USER")


def export(model: Model) -> Exported:
    hmms, scorer, lexicon = model.hmms, model.unadapted_scorer, model.lexicon
    if hmms.inventory or hmms.lanes > 1:
        cause = "HTK has no counterpart of this model's long units or parallel states"
        raise UsageError(cause, "Train with --units triphone or --units phone.")
    if bad := [p for p in hmms.phones if {"-", "+"} & set(p) or p in (SILENCE, NOISE_LABEL)]:
        cause = f"HTK would misread the names of these phones: {' '.join(bad)}"
        raise UsageError(cause, "Rename them in the dictionary, and train again.")
    # HTK's contexts know nothing of words, so where the trees ask, the place joins the name.
    placed = bool(np.any(hmms.tree.nodes[:, 0] == PLACE_COLUMN))
    names = [
        (hmms.label(unit) or SILENCE) + PLACE_SUFFIXES[place] * (placed and unit >= FIRST_PHONE)
        for unit in range(len(hmms.sizes))
        for place in Place
    ]
    rows, dictionary = lexicon.dictionary.rows, lexicon.dictionary
    units = np.array([hmms.unit_ids[phone] for phone in dictionary.phones])[rows.phones]
    labels = PLACES * units + word_places(rows.lengths)  # a label indexes the names
    in_context = hmms.uses_context.any()
    triples = _triples(labels) if in_context else np.arange(len(names))[::PLACES, None].repeat(3, 1)
    triples = triples[triples[:, 1] >= PLACES * FIRST_PHONE]
    states = hmms.tied_states(
        np.column_stack([triples // PLACES, triples[:, 1] % PLACES]).astype("i4")
    )

    bounds = pairwise(scorer.offsets.tolist())
    parts = scorer.weights, scorer.means, scorer.variances
    mixtures = [Mixture(*(part[first:end] for part in parts)) for first, end in bounds]
    models = HmmSet(scored_kind(model), scorer.means.shape[1], mixtures)
    for unit in (PAUSE, NOISE):
        own = hmms.tied_states(np.array([[PAUSE, unit, PAUSE, 0]], np.int32))[0]
        models.hmms[names[PLACES * unit]] = _hmm(hmms, unit, own)
    listed = {name: name for name in models.hmms}
    physical: dict[tuple[int, ...], str] = {}
    for (left, centre, right), own in zip(triples.tolist(), states.tolist(), strict=True):
        name = f"{names[left]}-{names[centre]}+{names[right]}" if in_context else names[centre]
        listed[name] = physical.setdefault((centre // PLACES, *own), name)
        if listed[name] == name and name not in models.hmms:
            models.hmms[name] = _hmm(hmms, centre // PLACES, np.array(own, np.int32))
    lines = (
        f"{escaped(a)} {escaped(b)}\n" if a != b else f"{escaped(a)}\n" for a, b in listed.items()
    )
    return Exported(models, lines, _entries(model, [escaped(name) for name in names], labels))


def _triples(labels: Array) -> Array:
    """Every (left, centre, right) that a sequence of these words and pauses can hold."""
    opens = np.isin(labels % PLACES, (Place.ALONE, Place.FIRST))
    closes = np.roll(opens, -1)
    firsts, lasts = (np.union1d(labels[edge], PLACES * PAUSE) for edge in (opens, closes))
    sides = np.where(opens, -1, np.roll(labels, 1)), np.where(closes, -1, np.roll(labels, -1))
    seen = np.unique(np.column_stack([sides[0], labels, sides[1]]), axis=0)
    count = (
        np.where(seen[:, 0] < 0, len(lasts), 1) * np.where(seen[:, 2] < 0, len(firsts), 1)
    ).sum()
    if count > MOST_LISTED:
        raise UsageError(f"the list would name {count:,} triphones", "Train with --units phone.")
    grids = (
        np.meshgrid(lasts if left < 0 else left, centre, firsts if right < 0 else right)
        for left, centre, right in seen.tolist()
    )
    return np.concatenate([np.stack(grid, axis=-1).reshape(-1, 3) for grid in grids])


def _hmm(hmms: Hmms, unit: int, states: Array) -> Hmm:
    """With the transitions that a graph gives the unit."""
    pair = np.arange(2, dtype=np.int32)
    onward = Arcs(pair[:1], pair[1:], np.zeros(1, np.float32))
    tied = np.stack([states, np.full_like(states, -1)])
    graph = hmms.unroll(np.array([unit, NO_UNIT], np.int32), tied, pair, onward)
    count = len(graph.states)
    matrix: Doubles = np.zeros((count + 1, count + 1))
    matrix[0, 1] = 1
    sources = np.repeat(np.arange(count), np.diff(graph.offsets))
    matrix[sources + 1, graph.targets + 1] = np.exp(graph.weights)
    return Hmm(tuple(graph.states[:-1].tolist()), matrix)


def _entries(model: Model, names: list[str], labels: Array) -> Iterator[str]:
    """Each pronunciation without and with a pause after it, which counts as a context."""
    dictionary = model.lexicon.dictionary
    rows, spelled = dictionary.rows, [names[label] for label in labels.tolist()]
    yield f"</s> [] {SILENCE}\n<s> [] {SILENCE}\n"
    ends = rows.lengths.cumsum().tolist()
    for row, (first, end) in enumerate(pairwise([0, *ends])):
        word, chance = dictionary.words[rows.owners[row]], rows.probabilities[row]
        if isinstance(model.lexicon, PhoneLexicon):
            word = dictionary.phones[rows.phones[first]]
        line = " ".join([escaped(word), f"{max(min(chance, 1), _RAREST):.4f}", *spelled[first:end]])
        yield f"{line}\n{line} {SILENCE}\n"
