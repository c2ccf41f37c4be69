"""Reads who spoke when (RTTM) and which times are scored (UEM). Neither holds any words."""

from collections import defaultdict

from sonorant.errors import SonorantError
from sonorant.formats.fields import seconds, span
from sonorant.formats.nist import nist_lines
from sonorant.transcript import Transcript, Utterance


def parse_rttm(text: str) -> dict[str, Transcript]:
    """Each recording's SPEAKER lines, of all channels, as utterances without text."""
    recordings: dict[str, list[Utterance]] = defaultdict(list)
    for number, fields in nist_lines(text, "type recording channel start duration - - speaker"):
        kind, name, _, start, duration, _, _, speaker = fields[:8]
        turns = recordings[name]
        if kind.upper() == "SPEAKER":
            first, length = seconds(start, number), seconds(duration, number)
            if length < 0:
                raise SonorantError(f"line {number} has a negative duration", "Correct it.")
            turns.append(Utterance("", first, round(first + length, 9), speaker))
    return {
        name: Transcript(tuple(sorted(turns, key=lambda turn: turn.start)))
        for name, turns in recordings.items()
    }


def parse_uem(text: str) -> dict[str, list[tuple[float, float]]]:
    recordings = defaultdict(list)
    for number, (name, _, start, end, *_) in nist_lines(text, "recording channel start end"):
        recordings[name].append(span(start, end, number))
    return dict(recordings)
