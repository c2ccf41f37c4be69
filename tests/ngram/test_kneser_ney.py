import math
import random
from collections import Counter

import numpy as np
import pytest

from sonorant.errors import UsageError
from sonorant.ngram.kneser_ney import estimate, estimate_from_ids
from sonorant.ngram.model import NgramModel
from sonorant.search.backoff import follow


def sample(seed, sentences=400):
    generator = random.Random(seed)
    return [
        [f"w{int(generator.paretovariate(0.7)) % 150}" for _ in range(generator.randint(0, 8))]
        for _ in range(sentences)
    ]


def reference(sentences, order, size):
    """The textbook recursion, on dictionaries."""
    framed = [("<s>", *sentence, "</s>") for sentence in sentences]
    raw = Counter(
        s[i : i + n] for s in framed for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )
    preceded = Counter(gram[1:] for gram in raw)
    counts = {g: c if len(g) == order or g[0] == "<s>" else preceded[g] for g, c in raw.items()}
    counts.pop(("<s>",), None)
    discounts = {}
    for n in range(1, order + 1):
        t = Counter(count for gram, count in counts.items() if len(gram) == n)
        discounts[n] = [0, 0.5, 1, 1.5]
        if all(t[k] for k in (1, 2, 3, 4)):
            found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
            discounts[n] = [0, *found] if min(found) > 0 else discounts[n]

    def probability(history, word):
        lower = probability(history[1:], word) if history else 1 / (size - 1)
        seen = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == history}
        if not seen:
            return lower
        taken = {w: discounts[len(history) + 1][min(count, 3)] for w, count in seen.items()}
        own = seen.get(word, 0) - taken.get(word, 0)
        return (own + sum(taken.values()) * lower) / sum(seen.values())

    return probability


def assert_sums_to_one(model):
    automaton = model.compile()
    states = len(automaton.final_weights)
    for state in range(0, states, 1 + states // 40):
        weights = [follow(automaton, state, label)[0] for label in range(len(model.vocabulary))]
        assert np.exp([*weights, automaton.final_weights[state]]).sum() == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("sentences", [sample(0), [["a"]], [["a", "b", "a"]] * 50, [[]], []])
def test_agrees_with_the_textbook_and_sums_to_one(sentences, order):
    model = estimate(iter(sentences), order)
    assert_sums_to_one(model)
    automaton = model.compile()
    probability = reference(sentences, order, len(model.vocabulary))
    for sentence in sentences[:6] + sample(1, 6):
        state, history = automaton.start, ("<s>",)
        for word in [*(w if w in model.vocabulary else "<unk>" for w in sentence), "</s>"]:
            if word == "</s>":
                weight = automaton.final_weights[state]
            else:
                weight, state = follow(automaton, state, model.vocabulary.index(word))
            expected = probability(history[max(0, len(history) - order + 1) :], word)
            assert weight == pytest.approx(math.log(expected), abs=1e-4)
            history += (word,)


def test_a_pruned_model_is_smaller_and_sums_to_one():
    sentences = sample(2)
    whole = estimate(sentences, 5)
    tokens = [whole.vocabulary.index(w) for s in sentences for w in ("<s>", *s, "</s>")]
    limit = len(whole.words) * 2 // 3
    pruned = estimate_from_ids(np.array(tokens, np.int32), whole.vocabulary, 5, max_ngrams=limit)
    assert len(pruned.words) <= limit + 1
    assert_sums_to_one(pruned)


def test_stored_models_come_back_and_damaged_ones_are_refused():
    model = estimate(sample(3), 3)
    state = model.state()
    restored = NgramModel.from_state(state)
    assert np.array_equal(restored.parents, model.parents)
    assert np.array_equal(restored.words, model.words)
    assert np.allclose(restored.weights, model.weights, atol=0.032)
    for name, damaged in [
        ("gaps", state["gaps"][:, ::-1]),
        ("gaps", state["gaps"] + 1),
        ("children", np.roll(state["children"], 1, axis=1)),
        ("weights", state["weights"][:, 1:]),
        ("order", 2),
    ]:
        with pytest.raises(ValueError):
            NgramModel.from_state(state | {name: damaged})


def test_order_zero_is_refused():
    with pytest.raises(UsageError):
        estimate([["a"]], 0)
