"""Reads SubRip, WebVTT and YouTube's SBV subtitles as utterances."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from sonorant.errors import SonorantError
from sonorant.formats.fields import span
from sonorant.transcript import Transcript, Utterance

# Word processors turn the arrow into a dash. Whisper prints [times] and the text on one line.
_TIMES = re.compile(
    r"\s*+\[?(-?\d++:[\d:.,]++)(?:\s*+-->|(?<=[.,]\d{3})\s*+(?:[-–—]{1,3} ?>|→))"
    r"\s*+(-?\d++:[\d:.,]++)\]?(?:\s++(?i:[a-z]++|[XY][12]):\S++)*+(?P<text>.*)"
    r"|(\d+:\d\d:\d\d\.\d{3}),(\d+:\d\d:\d\d\.\d{3})\s*$"
)
_BROKEN_TIMES = re.compile(r"\d:\d\d\S{0,9} *+-->|--> *+\d++:\d")
_EXACT_TIME = re.compile(r"[\s\[\d:]++[.,]\d")  # unlike a time of day
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_BREAK = re.compile(r"<br ?/?>|\\N", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Only known tags go, because <noise> is a word.
_MARKUP = re.compile(
    r"<rt>[^<]*|</?(?:[bciusv]|font|lang|ruby|rt|span)(?:[.\s][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
# Later words of a name are not in lower case, unlike those of "She said:".
_NAME = re.compile(r"\[?([^\W\d][\w.'-]*(?: [^\Wa-z][\w.'-]*){0,2})\]?: ")
_ANY_NAME = re.compile(r"\[?([^:\]]{1,60})\]?: ")  # in a video call's captions, every cue has one
_DIALOGUE_DASH = re.compile(r"^(?:[-–]\s|>>)")

Cue = tuple[tuple[float, float], list[str]]


def looks_like_captions(text: str) -> bool:
    """Whether one of its first lines has a cue's times."""
    lines = text[:500].strip().split("\n")
    timed = filter(_TIMES.match, lines[:3])
    return lines[0].startswith("WEBVTT") or any(map(_EXACT_TIME.match, timed))


def parse_captions(text: str) -> Transcript:
    utterances = []
    cues = list(_cues(text))
    for (start, end), lines in _unrolled(cues) if "><c>" in text or _rolls(cues) else cues:
        parts = ["", *_VOICE.split("\n".join(lines))]
        for speaker, marked in zip(parts[::2], parts[1::2], strict=True):
            if said := _plain(marked):
                utterances.append(Utterance(said, start, end, _unescaped(speaker).strip()))
    utterances.sort(key=lambda utterance: utterance.start)
    callers = [_ANY_NAME.match(utterance.text) for utterance in utterances]
    if all(callers) and 2 * len({match[1] for match in callers if match}) <= len(callers):
        return Transcript(_named(utterances, callers))
    return Transcript(with_speakers(utterances))


def with_speakers(utterances: list[Utterance]) -> tuple[Utterance, ...]:
    """`Name:` starts a speaker's turn, in a file that opens with one and has several."""
    matches = [_NAME.match(utterance.text) for utterance in utterances]
    if len({match[1] for match in matches if match}) < 2 or not matches[0]:
        return tuple(utterances)
    return _named(utterances, matches)


def _named(
    utterances: list[Utterance], matches: list[re.Match[str] | None]
) -> tuple[Utterance, ...]:
    if any(utterance.speaker for utterance in utterances):
        return tuple(utterances)
    named, speaker = [], ""
    for utterance, match in zip(utterances, matches, strict=True):
        speaker = match[1] if match else speaker
        text = utterance.text[match.end() if match else 0 :]
        named.append(replace(utterance, text=text, speaker=speaker))
    return tuple(named)


def _plain(marked: str) -> str:
    text = _unescaped(_MARKUP.sub("", _BREAK.sub("\n", marked)))
    lines = text.replace("\u200b", "").replace("\u2060", "").split("\n")  # they only spoil markup
    return " ".join(word for line in lines for word in _DIALOGUE_DASH.sub("", line.strip()).split())


def _unescaped(text: str) -> str:
    """Only whole entities: to HTML, "this&notthat" holds one."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _rolls(cues: list[Cue]) -> bool:
    """Automatic captions show each line again above the next."""
    texts = [lines for _, lines in cues if lines]
    again = sum(len(below) > 1 and below[0] == above[-1] for above, below in pairwise(texts))
    return again > max(1, len(texts) / 4)


def _unrolled(cues: list[Cue]) -> Iterator[Cue]:
    shown = ""
    for times, lines in cues:
        if lines:
            yield times, lines[_plain(lines[0]) == shown :]
            shown = _plain(lines[-1])


def _cues(text: str) -> Iterator[Cue]:
    webvtt = text.lstrip().startswith("WEBVTT")
    lines = text.split("\n")
    heads = []
    for at, line in enumerate(lines):
        if match := _TIMES.match(line):
            heads.append((at, match))
        elif "-->" in line and _BROKEN_TIMES.search(line):
            remedy = "Write them as 00:01:02,500 --> 00:01:04,000 on a line of their own."
            raise SonorantError(f"line {at + 1}: the times are malformed", remedy)
    if not heads and not webvtt and text.strip():
        raise SonorantError("holds no subtitle times", "Save it as SRT or WebVTT, or name it .txt.")
    for (at, match), stop in zip(heads, [*(at for at, _ in heads[1:]), len(lines)], strict=False):
        body = _body(lines[at + 1 : stop], webvtt=webvtt, last=stop == len(lines))
        start, end = match.group(1, 2) if match[1] else match.group(4, 5)
        said = (match["text"] or "").strip()
        yield span(start, end, at + 1), [said, *body] if said else body


def _body(lines: list[str], *, webvtt: bool, last: bool) -> list[str]:
    """Of the lines up to the next times, those that are said. Blank lines may be anywhere."""
    lines = [line.strip() for line in lines]
    first, *rest = [list(block) for filled, block in groupby(["-", *lines], bool) if filled]
    blocks = [first[1:], *(block for block in rest if not (webvtt and _NOT_A_CUE.match(block[0])))]
    said = [line for block in blocks for line in block]
    if said and not last:
        apart, touching = len(blocks) > 1 and len(blocks[-1]) == 1, lines[-1] == said[-1]
        if (apart or touching) if said[-1].isdigit() else (webvtt and apart and touching):
            said.pop()  # the next cue's number or name
    return said
