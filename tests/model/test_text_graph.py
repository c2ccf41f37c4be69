from itertools import product

import numpy as np
import pytest

from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.hmms import PAUSE, Hmms, Place
from sonorant.model.pauses import Pauses
from sonorant.model.text_graph import fewest_frames, text_graph
from sonorant.model.unit_graph import path_contexts
from sonorant.search.graph import SILENT, frames_to_end
from sonorant.text.tokens import Token
from sonorant.training.tying import ContextMoments, grow_tree, phone_questions

PHONES = list("abcd")
VARIANTS = {"x": ["a", "bc"], "y": ["d"], "z": ["cab", "a", "db"]}
LEXICON = Lexicon(
    Dictionary({w: [Pronunciation(tuple(v)) for v in vs] for w, vs in VARIANTS.items()})
)


def tied(effect, leaves, seed=0):
    """Trees grown on contexts whose means `effect` gives."""
    flat, rng = Hmms.context_free(PHONES, PHONES), np.random.default_rng(seed)
    around = [PAUSE, 2, 3, 4, 5]
    contexts = np.array(list(product(around, around[1:], around, Place, range(3))), np.int32)
    means = effect(contexts, rng).astype(float)
    seen = ContextMoments(
        contexts, 100 * np.hstack([np.ones((len(means), 1)), means, means**2 + 1])
    )
    tree = grow_tree(seen, flat.tree.roots, phone_questions(seen, flat.tree.roots), leaves)
    return Hmms(flat.phones, tree, np.full(tree.state_count, 0.5, "f4"))


def state_sequences(graph, pause_states, node=0, so_far=()):
    """Every path without a loop, with each pause as one symbol."""
    state = graph.states[node]
    if state != SILENT and not (state in pause_states and so_far[-1:] == ("pause",)):
        so_far += ("pause" if state in pause_states else state,)
    if node == len(graph.states) - 1:
        return {so_far}
    targets = graph.targets[graph.offsets[node] : graph.offsets[node + 1]]
    onward = [t for t in targets if t > node]
    onward = onward[-1:] if state in pause_states[:-1] else onward
    return set().union(*(state_sequences(graph, pause_states, t, so_far) for t in onward))


@pytest.mark.parametrize("readings", [[["x"]], [["x"], ["y"], ["z"]], [["y", "x z"], ["x"]]])
def test_the_graph_holds_exactly_the_ways_to_say_the_text(readings):
    hmms = tied(lambda contexts, rng: rng.normal(0, 5, (len(contexts), 2)), 400)
    tokens = [Token("", tuple(tuple(way.split()) for way in ways)) for ways in readings]
    expected = set()
    for ways in product(*readings):
        words = " ".join(ways).split()
        for variants in product(*(VARIANTS[word] for word in words)):
            for pauses in product([0, 1], repeat=len(words) + 1):
                said = [(PAUSE, 0)] * pauses[0]
                for variant, pause in zip(variants, pauses[1:], strict=True):
                    places = [1, *[2] * (len(variant) - 2), 3] if variant[1:] else [0]
                    said += zip(map(hmms.unit_ids.get, variant), places, strict=True)
                    said += [(PAUSE, 0)] * pause
                units, places = np.array(said, np.int32).T
                rows = hmms.tied_states(path_contexts(units, places))
                parts = [
                    ["pause"] if u == PAUSE else r[:3] for u, r in zip(units, rows, strict=True)
                ]
                expected.add(tuple(state for part in parts for state in part))
    graph = text_graph(tokens, LEXICON, hmms, Pauses()).compile(hmms)
    assert state_sequences(graph, list(range(5))) == expected
    assert frames_to_end(graph)[0] == fewest_frames(tokens, LEXICON, hmms)


def test_trees_find_the_context_that_matters_and_stop():
    # Phones a and b sound alike, and either of them on the left colours the first state.
    def effect(contexts, rng):
        coloured = np.isin(contexts[:, 0], [2, 3]) & (contexts[:, 4] == 0)
        return np.stack([coloured, np.maximum(contexts[:, 1], 3) * 5], axis=1)

    hmms = tied(effect, 1000)
    assert hmms.tree.state_count == 6 + 4 * 4
    states = hmms.tied_states(np.array([[left, 4, 2, 0] for left in (2, 3, 4, 0)], np.int32))
    assert states[0, 0] == states[1, 0] != states[2, 0] == states[3, 0]


def test_stress_variants_share_their_base_phones_states():
    hmms = Hmms.context_free(["AH0", "AH1", "T"], ["AH", "AH", "T"])
    rows = hmms.tied_states(np.array([[0, unit, 0, 0] for unit in (2, 3, 4)], np.int32))
    assert rows[0].tolist() == rows[1].tolist() != rows[2].tolist()


def test_renamed_phones_keep_their_states_in_every_context():
    hmms = tied(lambda contexts, rng: rng.normal(0, 5, (len(contexts), 2)), 300)
    order = np.array([0, 1, 5, 5, 2])
    contexts = np.array(list(product([0, 2, 3, 4], [2, 3, 4], [0, 2, 3, 4], Place)), np.int32)
    old = np.column_stack([order[contexts[:, :3]], contexts[:, 3]]).astype(np.int32)
    renamed = hmms.renamed(("p", "q", "r"), order.tolist())
    assert np.array_equal(renamed.tied_states(contexts), hmms.tied_states(old))
