"""Self-contained pages for checking transcripts by ear and eye."""

from collections.abc import Sequence
from heapq import nsmallest
from math import isfinite
from typing import Any
from urllib.parse import quote

from sonorant.audio import Audio
from sonorant.report import sound
from sonorant.report.pages import render_page
from sonorant.report.places import Place, known, places
from sonorant.transcript import Status, Transcript

_LISTED = 200  # places listed for their confidence alone
_LISTED_IN_INDEX = 500


def review_page(transcript: Transcript, audio: Audio, *, title: str) -> str:
    """One HTML file with the audio, its spectrogram, the tiers and the places to check."""
    pieces, duration = sound.encode_pieces(audio)
    ranked = enumerate(places(transcript))
    listed = [place for n, place in ranked if n < _LISTED or place.status != Status.ALIGNED]
    data = sound.player_settings(duration) | {"lanes": _lanes(transcript, duration)}
    return render_page(
        "page.html", title=title, transcript=transcript, places=listed, data=data, pieces=pieces
    )


def review_index(pages: Sequence[tuple[str, Transcript]]) -> str:
    """The places to check across a corpus, given each page's relative path and transcript."""
    recordings: list[dict[str, Any]] = []
    worst: list[tuple[dict[str, Any], Place]] = []
    for path, transcript in pages:
        found = places(transcript)
        recording = {
            "name": path.removesuffix(".html"),
            "link": quote(path, errors="surrogateescape"),
            "words": len(transcript.words),
            "doubts": transcript.doubts,
            "worst": found[0] if found else None,
            "rank": (not transcript.doubts, found[0].rank if found else 1.0),
        }
        recordings.append(recording)
        worst += [(recording, place) for place in found[:_LISTED_IN_INDEX]]
    recordings.sort(key=lambda recording: recording["rank"])
    worst = nsmallest(_LISTED_IN_INDEX, worst, key=lambda entry: entry[1].rank)
    return render_page("index.html", title="Review", recordings=recordings, places=worst)


def _lanes(transcript: Transcript, duration: float) -> list[dict[str, Any]]:
    """Items are [start, end, label, confidence]; words add their status and their index."""

    def item(label: str, start: float, end: float, confidence: float | None = None) -> list[Any]:
        times = [round(float(t if isfinite(t) else duration), 4) for t in (start, end)]
        confidence = known(confidence)
        return [*times, label, None if confidence is None else round(float(confidence), 3)]

    kinds = ("text", "words", "phones")
    spoken: dict[str, dict[str, list[list[Any]]]] = {
        speaker: {kind: [] for kind in kinds} for speaker in transcript.speakers
    }
    index = 0
    for utterance in transcript.utterances:
        text, words, phones = spoken[utterance.speaker].values()
        if utterance.text and not utterance.words:
            text.append(item(utterance.text, utterance.start, utterance.end, utterance.confidence))
        for word in utterance.words:
            words.append(
                [*item(word.text, word.start, word.end, word.confidence), word.status, index]
            )
            phones += [item(p.label, p.start, p.end, p.confidence) for p in word.phones]
            index += 1
    lanes = [
        {"name": kind, "kind": kind, "speaker": speaker, "items": items}
        for speaker, own in spoken.items()
        for kind, items in own.items()
        if items
    ]
    for tier in transcript.tiers:
        marks = [item(m.label, m.start, m.end) for m in tier.marks if m.label or tier.points]
        lanes.append({"name": tier.name, "kind": "marks", "speaker": "", "items": marks})
    return lanes
