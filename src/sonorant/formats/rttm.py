"""Reads who spoke when (RTTM) and which times are scored (UEM). Neither holds any words."""

from collections import defaultdict

from sonorant.formats.fields import lasting, span
from sonorant.formats.nist import nist_lines
from sonorant.transcript import Transcript, Utterance

_EMPTY = "<NA>"


def parse_rttm(text: str) -> dict[str, Transcript]:
    """Each recording's SPEAKER lines, of all channels, as utterances without text."""
    recordings: dict[str, list[Utterance]] = defaultdict(list)
    for number, fields in nist_lines(text, "type recording channel start duration - - speaker"):
        if fields[0].upper() != "SPEAKER":
            recordings.setdefault(fields[1], [])
            continue
        # Tools write names with spaces in them, so the empty fields show where the others lie.
        gap = max(fields.index(_EMPTY), 5) if len(fields) > 10 and _EMPTY in fields[:-4] else 5
        *name, _, start, duration = fields[1:gap]
        speaker = fields[gap + 2 : max(gap + 3, len(fields) - 2)]
        turn = Utterance("", *lasting(start, duration, number), " ".join(speaker))
        recordings[" ".join(name)].append(turn)
    return {
        name: Transcript(tuple(sorted(turns, key=lambda turn: turn.start)))
        for name, turns in recordings.items()
    }


def parse_uem(text: str) -> dict[str, list[tuple[float, float]]]:
    recordings = defaultdict(list)
    for number, (name, _, start, end, *_) in nist_lines(text, "recording channel start end"):
        recordings[name].append(span(start, end, number))
    return dict(recordings)
