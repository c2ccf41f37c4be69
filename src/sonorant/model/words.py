"""From an alignment's units to timed words and phones, with their confidences."""

from collections.abc import Sequence
from itertools import groupby
from math import sqrt, tanh

from sonorant.model.alignment import Alignment
from sonorant.model.hmms import Hmms
from sonorant.model.text_graph import NOBODY, UNTRANSCRIBED, TextGraph
from sonorant.text.tokens import Token
from sonorant.transcript import Phone, Status, Word
from sonorant.types import Doubles

_SAME_STRETCH = 1.0  # seconds of pause that untranscribed speech may hold
_SHORTEST_STRETCH = 0.04  # less is a click
_SPREAD = 8.0  # of one frame's evidence
_PRIOR = 2.0  # log odds that a word of a transcript is right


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
    edges, units, owners = (
        times.round(7).tolist(),
        alignment.units.tolist(),
        alignment.owners.tolist(),
    )
    lengths = alignment.bounds[1:] - alignment.bounds[:-1]
    # Right and wrong words lie about equally far on either side of this.
    margins = evidence - (0.3 * max(clarity, 0.0) - 1) * lengths
    sums, frames = margins.tolist(), lengths.tolist()
    token_of = [text.spoken[owner].token if owner >= 0 else owner for owner in owners]
    words: list[Word] = []
    next_token = 0
    spoken = (i for i, token in enumerate(token_of) if token != NOBODY)
    for token, run in groupby(spoken, token_of.__getitem__):
        members = list(run)
        if token == UNTRANSCRIBED:
            before = len(words)
            for i in members:
                joins = len(words) > before and edges[i] - words[-1].end < _SAME_STRETCH
                start = words.pop().start if joins else edges[i]
                if edges[i + 1] - start >= _SHORTEST_STRETCH:
                    words.append(Word("", start, edges[i + 1], 0.0, Status.UNTRANSCRIBED))
            continue
        start, end = edges[members[0]], edges[members[-1] + 1]
        if next_token < token:
            words += unspoken(tokens[next_token:token], words[-1].end if words else start)
        next_token = token + 1
        phones = [
            Phone(hmms.label(units[i]), edges[i], edges[i + 1], _confidence(sums[i], frames[i]))
            for i in members
        ]
        sure = _confidence(sum(sums[i] for i in members), sum(frames[i] for i in members))
        guessed = any(text.spoken[owners[i]].guessed for i in members)
        status = Status.GUESSED if guessed else Status.ALIGNED
        words.append(Word(tokens[token].text, start, end, sure, status, tuple(phones)))
    return words + unspoken(tokens[next_token:], words[-1].end if words else edges[0])


def unspoken(tokens: Sequence[Token], time: float) -> list[Word]:
    return [Word(token.text, time, time, 0.0, Status.NOT_SPOKEN) for token in tokens]


def _confidence(margin: float, frames: int) -> float:
    """The logistic function of the margin in standard errors."""
    return int(500.5 + 500 * tanh((_PRIOR + margin / (_SPREAD * sqrt(frames))) / 2)) / 1000
