"""Read ELAN's annotation files (.eaf)."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring

from sonorant.errors import SonorantError
from sonorant.formats.fields import MAX_SECONDS
from sonorant.formats.tier_names import is_speech
from sonorant.formats.tiers_in import from_tiers
from sonorant.transcript import Mark, Tier, Transcript

# A linguistic type. ELAN has no points, so they last a millisecond on a tier of their own type.
POINT = "point"
# Toolbox, FLEx and their templates number the utterances on one tier and spell them on another.
_REFERENCE_TIER = re.compile(r"(?<![a-z])(?:ref|segnum)(?![a-z])", re.IGNORECASE)
_TEXT_TIER = re.compile(
    r"(?<![a-z])(?:te?xt?|orth\w*|trs|transcri\w+|utterances?)(?![a-z])", re.IGNORECASE
)

Span = tuple[float, float]


def parse_elan(text: str, name: str) -> Transcript:
    """`name` is the file's, without its extension: the media file of that name sets the clock."""
    try:
        document = fromstring(text.lstrip())
        if document.tag != "ANNOTATION_DOCUMENT":
            raise ValueError("it is XML of another kind")
        tiers = list(_tiers(document, _origin(document, name)))
    except (ParseError, ValueError, KeyError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = f"is not a valid ELAN file: {reason[:100]}"
        raise SonorantError(cause, "Save it again from ELAN.") from error
    parents = [element.get("PARENT_REF") for element in document.iterfind("TIER")]
    return from_tiers(tiers, None, dependent=_not_speech(tiers, parents))


def _not_speech(tiers: list[Tier], parents: list[str | None]) -> set[str]:
    """The dependent tiers. But a tier that only numbers the utterances gives way to its text."""
    names = {tier.name for tier, parent in zip(tiers, parents, strict=True) if parent}
    texts: dict[str, str] = {}
    for tier, parent in zip(tiers, parents, strict=True):
        if parent and tier.marks and is_speech(tier) and _TEXT_TIER.search(tier.name):
            texts.setdefault(parent, tier.name)
    for tier in tiers:
        if tier.name in texts and tier.name not in names and _holds_references(tier):
            names ^= {tier.name, texts[tier.name]}
    return names


def _holds_references(tier: Tier) -> bool:
    numbered = (len(m.label.split()) == 1 and any(map(str.isdigit, m.label)) for m in tier.marks)
    return _REFERENCE_TIER.search(tier.name) is not None or all(numbered)


def _origin(document: Element, name: str) -> float:
    """Where ELAN's time 0 is in the recording, which was moved if several were synchronised."""

    def rank(medium: Element) -> tuple[bool, bool]:
        stem = PurePosixPath(unquote(medium.get("MEDIA_URL", ""))).stem
        return stem == name, medium.get("MIME_TYPE", "").startswith("audio")

    medium = max(document.iterfind("HEADER/MEDIA_DESCRIPTOR"), key=rank, default=Element(""))
    return _milliseconds(medium.get("TIME_ORIGIN") or "0")


def _milliseconds(value: str) -> float:
    if not abs(number := float(value)) <= 1000 * MAX_SECONDS:
        raise ValueError(f"{value} is not a time")
    return number


def _tiers(document: Element, origin: float) -> Iterator[Tier]:
    times = {
        slot.attrib["TIME_SLOT_ID"]: (origin + _milliseconds(value)) / 1000
        for slot in document.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    spans: dict[str, Span] = {}
    for tier in document.iterfind("TIER"):
        spans |= _aligned_spans(list(tier.iter("ALIGNABLE_ANNOTATION")), times)
    parents = {
        annotation.attrib["ANNOTATION_ID"]: annotation.attrib["ANNOTATION_REF"]
        for annotation in document.iter("REF_ANNOTATION")
    }

    def span_of(key: str) -> Span:
        chain = []
        while key not in spans:
            chain.append(key)
            key = parents.pop(key)
        spans.update(dict.fromkeys(chain, spans[key]))
        return spans[key]

    for tier in document.iterfind("TIER"):
        points = tier.get("LINGUISTIC_TYPE_REF") == POINT
        labelled = [
            (span_of(annotation.attrib["ANNOTATION_ID"]), annotation.findtext("ANNOTATION_VALUE"))
            for annotation in tier.iterfind("ANNOTATION/*")
        ]
        labelled.sort(key=lambda pair: pair[0])
        marks = []
        for (start, end), parts in groupby(labelled, key=lambda pair: pair[0]):
            if end < start:
                raise ValueError(f"an annotation runs backwards from {start} s")
            if (label := " ".join(text or "" for _, text in parts)).strip() or points:
                marks.append(Mark(label, start, start if points else end))
        yield Tier(tier.attrib["TIER_ID"], tuple(marks), points)


def _aligned_spans(annotations: list[Element], times: dict[str, float]) -> dict[str, Span]:
    """Subdivisions whose borders have no time share out their parent's evenly, as ELAN shows.

    Those borders are added to `times`, since the tiers below may divide them again.
    """
    slots = {
        a.attrib["ANNOTATION_ID"]: (a.attrib["TIME_SLOT_REF1"], a.attrib["TIME_SLOT_REF2"])
        for a in annotations
    }
    following = dict(slots.values())
    for first in [slot for slot in following if slot in times]:
        chain = [first, following[first]]
        while chain[-1] not in times:
            chain.append(following.pop(chain[-1]))
        step = (times[chain[-1]] - times[first]) / (len(chain) - 1)
        times |= {slot: times[first] + at * step for at, slot in enumerate(chain[1:-1], 1)}
    return {key: (times[first], times[second]) for key, (first, second) in slots.items()}
