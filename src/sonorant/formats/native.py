"""JSON: Sonorant's own, which holds everything in a transcript, and Whisper's and SegLST."""

import json
from collections import defaultdict
from math import inf
from pathlib import Path
from typing import Any

from sonorant.errors import SonorantError
from sonorant.formats.fields import MAX_SECONDS
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word

FORMAT, VERSION = "sonorant-transcript", 1
_FAULTS = ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError


def render_json(transcript: Transcript) -> str:
    document = {"format": FORMAT, "version": VERSION, **_plain(transcript)}
    return json.dumps(document, ensure_ascii=False, default=_plain) + "\n"


def _plain(item: Any) -> Any:
    if isinstance(item, Path):
        return str(item)
    if not hasattr(item, "__dataclass_fields__"):
        return item.item()  # a NumPy scalar
    fields = {name: getattr(item, name) for name in item.__dataclass_fields__}
    if fields.get("end") == inf:
        fields["end"] = None
    return fields


def parse_json(text: str) -> Transcript | dict[str, Transcript]:
    try:
        document = json.loads(text)
        if isinstance(document, dict) and document.get("format") == FORMAT:
            return _own(document)
        if isinstance(document, dict) and "segments" in document:
            return _whisper(document)
        if isinstance(document, list) and document and "session_id" in document[0]:
            return _sessions(document)
    except _FAULTS as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:100]
        raise SonorantError(f"is not a valid JSON transcript: {reason}", "Correct it.") from error
    cause = "is not a transcript in the JSON of Sonorant, Whisper or SegLST"
    raise SonorantError(cause, "Give it in another format.")


def _own(document: Any) -> Transcript:
    if document["version"] > VERSION:
        raise SonorantError("was written by a newer Sonorant", "Upgrade Sonorant.")
    if (duration := _number(document.get("duration"))) is not None and duration < 0:
        raise ValueError("its duration is negative")
    audio, language, timing = (
        _text(document[key]) if document.get(key) else None
        for key in ("audio", "language", "timing")
    )
    return Transcript(
        tuple(map(_utterance, document["utterances"])),
        duration,
        Path(audio) if audio else None,
        tuple(map(_tier, document.get("tiers", ()))),
        language,
        timing,
        tuple(map(_text, document.get("doubts", ()))),
    )


def _whisper(document: Any) -> Transcript:
    """Also WhisperX's, which has speakers, and no times for some words."""
    utterances = []
    for segment in document["segments"]:
        timed = segment.get("words") or ()
        words = [
            Word(said, *_span(w), _number(w.get("probability", w.get("score"))))
            for w in (timed if all("start" in w for w in timed) else ())
            if (said := _text(w.get("word", w.get("text"))).strip())
        ]
        if said := " ".join(_text(segment["text"]).split()):
            speaker = _text(segment.get("speaker") or "")
            utterances.append(Utterance(said, *_span(segment), speaker, words=tuple(words)))
    return Transcript(tuple(utterances))


def _sessions(segments: Any) -> dict[str, Transcript]:
    """SegLST, of MeetEval and the CHiME challenges."""
    recordings = defaultdict(list)
    for segment in segments:
        times = _span({key: segment[f"{key}_time"] for key in ("start", "end")})
        said, speaker = " ".join(_text(segment["words"]).split()), segment.get("speaker", "")
        utterance = Utterance(said, *times, _text(str(speaker)))
        recordings[_text(segment["session_id"])].append(utterance)
    return {
        name: Transcript(tuple(sorted((u for u in own if u.text), key=lambda u: u.start)))
        for name, own in recordings.items()
    }


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    value.encode()  # JSON can spell half a surrogate pair, which no output could hold
    return value


def _number(value: Any) -> float | None:
    if value is not None and not abs(float(value)) <= MAX_SECONDS:
        raise ValueError(f"{value} is out of range")
    return None if value is None else float(value)


def _span(item: Any, *, open_ended: bool = False) -> tuple[float, float]:
    start, end = _number(item["start"]), _number(item["end"])
    end = inf if end is None and open_ended else end
    if start is None or end is None or end < start:
        raise ValueError(f"{start} to {end} is not a span of time")
    return start, end


def _utterance(item: Any) -> Utterance:
    if (channel := _number(item.get("channel"))) is not None and channel < 0:
        raise ValueError("channels count from 0")
    return Utterance(
        _text(item["text"]),
        *_span(item, open_ended=True),
        _text(item.get("speaker", "")),
        None if channel is None else int(channel),
        tuple(map(_word, item.get("words", ()))),
        _number(item.get("confidence")),
    )


def _word(item: Any) -> Word:
    phones = item.get("phones", ())
    return Word(
        _text(item["text"]),
        *_span(item),
        _number(item.get("confidence")),
        Status(item.get("status", Status.ALIGNED)),
        tuple(Phone(_text(p["label"]), *_span(p), _number(p.get("confidence"))) for p in phones),
    )


def _tier(item: Any) -> Tier:
    marks = tuple(Mark(_text(mark["label"]), *_span(mark)) for mark in item["marks"])
    return Tier(_text(item["name"]), marks, bool(item.get("points")))
