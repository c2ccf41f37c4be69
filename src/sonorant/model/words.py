"""From an alignment's units to timed words and phones, with their confidences."""

from collections.abc import Sequence
from itertools import groupby
from math import exp

import numpy as np

from sonorant.model.alignment import Alignment
from sonorant.model.hmms import Hmms
from sonorant.model.text_graph import NOBODY, UNTRANSCRIBED, TextGraph
from sonorant.text.tokens import Token
from sonorant.transcript import Phone, Status, Word
from sonorant.types import Doubles


def timed_words(
    tokens: Sequence[Token],
    text: TextGraph,
    alignment: Alignment,
    hmms: Hmms,
    times: Doubles,
    evidence: Doubles,
    clarity: float,
) -> list[Word]:
    """A word for every token, and for each stretch of untranscribed speech.

    `times` are the units' boundaries. `evidence` is how much better each unit fits its frames
    than speech in general does, as a sum of log-likelihood ratios; `clarity` is the speaker's
    usual evidence for a frame.
    """
    edges, sums = np.round(times, 7).tolist(), evidence.tolist()
    units, owners = alignment.units.tolist(), alignment.owners.tolist()
    lengths = (alignment.bounds[1:] - alignment.bounds[:-1]).tolist()
    token_of = [text.spoken[owner].token if owner >= 0 else owner for owner in owners]
    words: list[Word] = []
    next_token = 0

    def pass_over(until: int) -> None:
        at = words[-1].end if words else edges[0]
        for token in tokens[next_token:until]:
            words.append(Word(token.text, at, at, 0.0, Status.NOT_SPOKEN))

    spoken = (i for i, token in enumerate(token_of) if token != NOBODY)
    for token, run in groupby(spoken, token_of.__getitem__):
        members = list(run)
        start, end = edges[members[0]], edges[members[-1] + 1]
        if token == UNTRANSCRIBED:
            words.append(Word("", start, end, 0.0, Status.UNTRANSCRIBED))
            continue
        pass_over(token)
        next_token = token + 1
        phones = tuple(
            Phone(hmms.label(units[i]), edges[i], edges[i + 1], confidence(sums[i], lengths[i], clarity))
            for i in members
        )
        sure = confidence(sum(sums[i] for i in members), sum(lengths[i] for i in members), clarity)
        guessed = any(text.spoken[owners[i]].guessed for i in members)
        status = Status.GUESSED if guessed else Status.ALIGNED
        words.append(Word(tokens[token].text, start, end, sure, status, phones))
    pass_over(len(tokens))
    return words


def confidence(evidence: float, frames: int, clarity: float) -> float:
    return round(1 / (1 + exp(min(-(evidence / frames + 2), 50))), 3)
