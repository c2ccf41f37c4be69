import random
from itertools import pairwise

import pytest
from rapidfuzz.distance import LCSseq

from sonorant.text.matching import _common_subsequence, matching_runs


@pytest.mark.parametrize("seed", range(30))
def test_runs_match_and_keep_both_orders(seed):
    rng = random.Random(seed)
    written = rng.choices("abc", k=rng.randrange(80))
    heard = [w for word in written for w in rng.choices([word, "", word + "a"], [8, 1, 1])[0]]
    assert len(_common_subsequence(written, heard)) == LCSseq.similarity(written, heard)
    runs = matching_runs(written, heard)
    assert all(written[a : a + size] == heard[b : b + size] for a, b, size in runs)
    for one, other in pairwise(runs):
        assert one.written + one.size <= other.written
        assert one.heard + one.size <= other.heard


def test_chat_and_unread_text_do_not_shift_a_repeated_passage():
    passage, chat, unread = list("abcdefgh"), list("xyabxyzxyzxyzxyz"), list("pqrspqrspqrspqrs")
    written, heard = [*passage, "1", *passage, *unread], [*chat, *passage, "1", *passage]
    assert matching_runs(written, heard) == [(0, len(chat), 17)]
