"""Sonorant's own JSON, which holds everything in a transcript."""

import json
from math import inf, isfinite
from pathlib import Path
from typing import Any

from sonorant.errors import SonorantError
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word

FORMAT, VERSION = "sonorant-transcript", 1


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


def parse_json(text: str) -> Transcript:
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise SonorantError("is not a Sonorant transcript", "Give it in another format.")
        if document["version"] > VERSION:
            raise SonorantError("was written by a newer Sonorant", "Upgrade Sonorant.")
        return Transcript(
            tuple(map(_utterance, document["utterances"])),
            _number(document.get("duration")),
            Path(document["audio"]) if document.get("audio") else None,
            tuple(map(_tier, document.get("tiers", ()))),
            document.get("language"),
            document.get("timing"),
            tuple(map(_text, document.get("doubts", ()))),
        )
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:100]
        raise SonorantError(f"is not a valid JSON transcript: {reason}", "Correct it.") from error


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def _number(value: Any) -> float | None:
    if value is not None and not isfinite(value):
        raise ValueError(f"{value} is not a number")
    return None if value is None else float(value)


def _span(item: Any, *, open_ended: bool = False) -> tuple[float, float]:
    start, end = _number(item["start"]), _number(item["end"])
    end = inf if end is None and open_ended else end
    if start is None or end is None or end < start:
        raise ValueError(f"{start} to {end} is not a span of time")
    return start, end


def _utterance(item: Any) -> Utterance:
    return Utterance(
        _text(item["text"]),
        *_span(item, open_ended=True),
        _text(item.get("speaker", "")),
        None if item.get("channel") is None else int(item["channel"]),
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
