"""Reads SubRip and WebVTT subtitles as utterances."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace

from sonorant.errors import SonorantError
from sonorant.formats.fields import span
from sonorant.transcript import Transcript, Utterance

_TIMES = re.compile(r"\s*(\d+:[\d:.,]+)\s*-->\s*(\d+:[\d:.,]+)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Only known tags go, because <noise> is a word.
_MARKUP = re.compile(
    r"<rt>[^<]*|</?(?:[bciusv]|font|lang|ruby|rt|span)(?:[.\s][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}"
    r"|[\u200b\u2060]",
    re.IGNORECASE,
)
# Later words of a name are not in lower case, unlike those of "She said:".
_NAME = re.compile(r"([^\W\d][\w.'-]*(?: [^\Wa-z][\w.'-]*){0,2}): ")
_DIALOGUE_DASH = re.compile(r"^\s*(?:[-–]\s|>>)", re.MULTILINE)


def parse_captions(text: str) -> Transcript:
    webvtt = text.lstrip().startswith("WEBVTT")
    rolling = "><c>" in text  # automatic captions show each line again above the next
    utterances = []
    shown = ""
    for (start, end), lines in _cues(text, webvtt=webvtt):
        if rolling and lines:
            plain = [_plain(line) for line in lines]
            lines, shown = lines[plain[0] == shown :], plain[-1]
        parts = ["", *_VOICE.split("\n".join(lines))]
        for speaker, marked in zip(parts[::2], parts[1::2], strict=True):
            if said := _plain(marked):
                utterances.append(Utterance(said, start, end, html.unescape(speaker).strip()))
    return Transcript(with_speakers(sorted(utterances, key=lambda utterance: utterance.start)))


def with_speakers(utterances: list[Utterance]) -> tuple[Utterance, ...]:
    """`Name:` starts a speaker's turn, in a file that opens with one and has several."""
    matches = [_NAME.match(utterance.text) for utterance in utterances]
    names = {match[1] for match in matches if match}
    if len(names) < 2 or not matches[0] or any(utterance.speaker for utterance in utterances):
        return tuple(utterances)
    named, speaker = [], ""
    for utterance, match in zip(utterances, matches, strict=True):
        speaker = match[1] if match else speaker
        text = utterance.text[match.end() if match else 0 :]
        named.append(replace(utterance, text=text, speaker=speaker))
    return tuple(named)


def _plain(marked: str) -> str:
    return " ".join(_DIALOGUE_DASH.sub("", html.unescape(_MARKUP.sub("", marked))).split())


def _cues(text: str, *, webvtt: bool) -> Iterator[tuple[tuple[float, float], list[str]]]:
    lines = text.split("\n")
    heads = [(at, match) for at, line in enumerate(lines) if (match := _TIMES.match(line))]
    if not heads and not webvtt and text.strip():
        raise SonorantError("holds no subtitle times", "Save it as SRT or WebVTT, or name it .txt.")
    for (at, match), stop in zip(heads, [*(at for at, _ in heads[1:]), len(lines)], strict=False):
        body = lines[at + 1 : stop]
        if stop < len(lines) and body and body[-1].strip().isdigit():
            body.pop()  # the next cue's number
        if webvtt and "" in body:  # after a blank line come comments and the next cue's name
            body = body[: body.index("")]
        yield span(match[1], match[2], at + 1), [line for line in body if line.strip()]
