import random
from dataclasses import replace
from itertools import pairwise

import pytest

from sonorant.tasks.word_times import merge_times
from sonorant.transcript import Phone, Status, Word


def token(text, start, end):
    return Word(text, start, end, 0.1, phones=(Phone("x", start, end),))


def test_words_keep_their_spelling_and_confidence_and_take_their_tokens_times():
    words = Word("“Well-known,", 0, 1, 0.9), Word("isn't", 1, 2, 0.8)
    tokens = token("Well", 0.1, 0.4), token("known", 0.4, 0.9), token("isn't", 1.1, 1.7)
    merged = merge_times(words, tokens, 2)
    assert [(w.text, w.start, w.end, w.confidence, len(w.phones)) for w in merged] == [
        ("“Well-known,", 0.1, 0.9, 0.9, 2),
        ("isn't", 1.1, 1.7, 0.8, 1),
    ]


def test_a_placing_far_from_where_the_word_was_heard_is_ignored():
    words = [Word("one", 5, 5.5, 0.9)]
    assert merge_times(words, [token("one", 1, 1.5)], 9) == words


@pytest.mark.parametrize("seed", range(100))
def test_no_word_is_lost_and_none_overlap(seed):
    rng = random.Random(seed)
    words = [Word(f"w{i}.", 0.3 * i, 0.3 * i + 0.25, 0.5) for i in range(rng.randint(1, 12))]
    duration = words[-1].end
    tokens, time = [], 0.0
    for word in words:
        end = min(time + rng.uniform(0.05, 0.55), duration)
        if rng.random() < 0.3 or end - time < 0.03:
            tokens.append(replace(token(word.text[:-1], time, time), status=Status.NOT_SPOKEN))
        else:
            tokens.append(token(word.text[:-1], time, end))
            time = end
    merged = merge_times(words, tokens, duration)
    assert [word.text for word in merged] == [word.text for word in words]
    assert all(0 <= w.start < w.end <= duration and w.status is Status.ALIGNED for w in merged)
    assert all(before.end <= after.start for before, after in pairwise(merged))
