import random
from difflib import SequenceMatcher

from sonorant.scoring.runs import shared_runs


def test_runs_are_difflibs_matching_blocks():
    rng = random.Random(0)
    for _ in range(400):
        letters = "abcdefgh"[: rng.randint(1, 8)]
        sentence = rng.choices(letters, k=rng.randint(0, 25)) * rng.randint(1, 4)
        ours, theirs = (
            [
                rng.choice(letters) if rng.random() < rate else x
                for x in sentence
                if rng.random() > rate
            ]
            for rate in (rng.choice([0, 0.1]), rng.choice([0, 0.05, 0.5, 1]))
        )
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        assert shared_runs(ours, theirs) == [tuple(block) for block in blocks[:-1]]
