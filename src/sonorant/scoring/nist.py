"""STM, CTM and trn files with what only scoring needs: gaps, unscored time and alternatives."""

import re
from collections import defaultdict

from sonorant.errors import SonorantError
from sonorant.formats.fields import seconds
from sonorant.formats.nist import UNSCORED, nist_lines, stm_lines
from sonorant.formats.trn import parse_trn
from sonorant.scoring.segments import Segment

_CHANNELS = {letter: str(number) for number, letter in enumerate("abcdefgh", 1)}
_ALTERNATION = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


def trn_segments(text: str) -> dict[str, list[Segment]]:
    utterances = parse_trn(text).items()
    return {name: [Segment(said, speaker_in(name), markup=True)] for name, said in utterances}


def speaker_in(name: str) -> str:
    """The speaker in an utterance's name, such as anna-001."""
    match = re.match("([^-_]+)[-_]", name)
    return match[1] if match else ""


def stm_segments(text: str) -> dict[str, list[Segment]]:
    recordings = defaultdict(list)
    for name, channel, speaker, start, end, said in stm_lines(text):
        side, scored = _channel(channel), UNSCORED not in said.lower()
        segment = Segment(said, speaker, start, end, channel=side, markup=True, scored=scored)
        recordings[name].append(segment)
    return dict(recordings)


def ctm_segments(text: str) -> dict[str, list[Segment]]:
    """A segment for each word, or for each group of alternatives."""
    recordings = defaultdict(list)
    tokens: list[str] = []
    times: list[tuple[float, float]] = []  # each token's start and middle
    depth = 0
    for number, fields in nist_lines(text, "recording channel start duration word"):
        name, channel, start, duration, word = fields[:5]
        if mark := _ALTERNATION.get(word.upper()):
            depth += (mark == "{") - (mark == "}")
        else:
            first = seconds(start, number)
            times.append((first, first + seconds(duration, number) / 2))
        tokens.append(mark or word)
        if not depth and times:
            starts, middles = zip(*times, strict=True)
            segment = Segment(
                " ".join(tokens),
                start=min(starts),
                middle=max(middles),
                channel=_channel(channel),
                markup=True,
            )
            recordings[name].append(segment)
            tokens, times = [], []
    if depth:
        raise SonorantError("its <ALT_BEGIN> and <ALT_END> lines do not pair up", "Correct them.")
    return dict(recordings)


def _channel(name: str) -> str:
    return _CHANNELS.get(name.lower(), name.lower())
