from itertools import product

import numpy as np
import pytest

from sonorant.decoding.htk import Kind
from sonorant.errors import SonorantError
from sonorant.formats.mmf import Hmm, HmmSet, Mixture
from sonorant.model.from_htk import convert
from sonorant.model.hmms import PAUSE, Hmms, Place

PHONES = "abcde"


def chain(states, stay=0.5):
    matrix = np.diag([1, *[1 - stay] * len(states)], 1) + np.diag([0, *[stay] * len(states), 0])
    return Hmm(tuple(states), matrix)


def converted(hmms, **options):
    """State n has the mean n. Returns the means and self-loops of a phone in a context."""
    states = [Mixture(*np.ones((1, 1), "f4"), *np.array([[[n]], [[1]]], "f4")) for n in range(400)]
    ours, scorer = convert(HmmSet(Kind("USER"), 1, states, hmms), **options)
    ours = Hmms.from_state(ours.state())

    def look_up(left, centre, right, place=Place.INSIDE):
        units = [ours.unit_ids.get(phone, PAUSE) for phone in (left, centre, right)]
        tied = ours.tied_states(np.array([[*units, place]], "i4"))[0]
        tied = tied[tied >= 0]
        return tuple(scorer.means[scorer.offsets[tied], 0]), ours.stays[tied].tolist()

    return look_up


@pytest.mark.parametrize("seed", range(5))
def test_cross_word_triphones_keep_their_states_and_durations(seed):
    rng, sides = np.random.default_rng(seed), [*PHONES, "sil"]
    table = {
        context: chain(rng.integers(1, 3 + 20 * seed, 3).tolist(), rng.choice([0.25, 0.5]))
        for context in product(sides, PHONES, sides)
    }
    look_up = converted({"sil": chain([0])} | {"{}-{}+{}".format(*c): h for c, h in table.items()})
    for (context, hmm), place in product(table.items(), Place):
        assert look_up(*context, place) == (hmm.states, [hmm.transitions[1, 1]] * 3)


def test_word_internal_triphones_see_nothing_past_the_word():
    names = "sil", "b", "a", "b-a+b", "a+b", "b-a"
    look_up = converted({name: chain([n]) for n, name in enumerate(names)})
    places = Place.ALONE, Place.INSIDE, Place.FIRST, Place.LAST
    assert [look_up("b", "a", "b", place)[0] for place in places] == [(2,), (3,), (4,), (5,)]


def test_an_unlisted_triphone_takes_each_end_from_one_that_shares_that_side():
    hmms = {"sil": chain([0]), "b": chain([9]), "sil-a+b": chain([1, 2]), "b-a+sil": chain([3, 4])}
    look_up = converted(hmms)
    assert look_up("b", "a", "b")[0] == (3, 2) and look_up("sil", "a", "sil")[0] == (1, 4)


def test_whole_word_models_keep_all_their_states(caplog):
    skipping = chain([7, 8])
    skipping.transitions[1, 2:] = 0.25
    look_up = converted(
        {"hush": chain([0]), "one": chain(range(16)), "two": skipping}, silence="hush"
    )
    assert look_up("", "one", "")[0] == tuple(range(16)) and look_up("", "two", "")[0] == (7, 8)
    assert "lose their skips: two" in caplog.text


def test_a_phone_may_end_like_a_place():
    look_up = converted({"sil": chain([0]), "t": chain([1]), "t_S": chain([2])})
    assert [look_up("", phone, "", Place.ALONE)[0] for phone in ("t", "t_S")] == [(1,), (2,)]


def test_silence_must_be_found():
    with pytest.raises(SonorantError, match="--silence"):
        converted({"hush": chain([0]), "a": chain([1])})
