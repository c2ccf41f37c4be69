"""ELAN's annotation files (.eaf)."""

import re
from collections.abc import Iterator
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Any

from pympi.Elan import Eaf, to_string

from sonorant.errors import SonorantError
from sonorant.files import unreadable
from sonorant.formats.tier_names import Role, role_of, tier_name
from sonorant.formats.tiers_in import from_tiers
from sonorant.formats.tiers_out import Row, tidy, to_rows
from sonorant.transcript import Mark, Tier, Transcript, Word

# Linguistic types. ELAN has no points, so they last a millisecond on a tier of their own type.
_POINT, _DETAIL = "point", "detail"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_elan(path: Path) -> Transcript:
    try:
        document = Eaf(str(path.absolute()), suppress_version_warning=True)
        tiers = list(_tiers(document))
    except OSError as error:
        raise unreadable(path, error) from error
    except Exception as error:  # pympi raises the base class
        raise SonorantError("is not a valid ELAN file", "Save it again from ELAN.") from error
    dependent = {name for name, tier in document.tiers.items() if tier[2].get("PARENT_REF")}
    return from_tiers(tiers, None, dependent=dependent)


def _tiers(document: Any) -> Iterator[Tier]:
    spans: dict[str, tuple[float, float]] = {}
    parents: dict[str, str] = {}
    for aligned, referring, _, _ in document.tiers.values():
        spans |= _aligned_spans(aligned, document.timeslots)
        parents |= {key: annotation[0] for key, annotation in referring.items()}

    def span_of(key: str) -> tuple[float, float]:
        return spans[key] if key in spans else span_of(parents[key])

    for name, (aligned, referring, attributes, _) in document.tiers.items():
        points = attributes.get("LINGUISTIC_TYPE_REF") == _POINT
        labelled = [(spans[key], annotation[2]) for key, annotation in aligned.items()]
        labelled += [(span_of(key), annotation[1]) for key, annotation in referring.items()]
        labelled.sort(key=lambda pair: pair[0])
        marks = []
        for (start, end), parts in groupby(labelled, key=lambda pair: pair[0]):
            if (label := " ".join(text for _, text in parts)).strip() or points:
                marks.append(Mark(label, start, start if points else end))
        yield Tier(name, tuple(marks), points)


def _aligned_spans(
    annotations: dict[str, Any], slots: dict[str, int | None]
) -> dict[str, tuple[float, float]]:
    """Subdivisions whose borders have no time share out their parent's evenly, as ELAN shows."""
    following = {first: second for first, second, *_ in annotations.values()}
    times = {
        s: ms / 1000 for pair in following.items() for s in pair if (ms := slots[s]) is not None
    }
    for first in [slot for slot in following if slot in times]:
        chain = [first, following[first]]
        while chain[-1] not in times:
            chain.append(following.pop(chain[-1]))
        step = (times[chain[-1]] - times[first]) / (len(chain) - 1)
        times |= {slot: times[first] + at * step for at, slot in enumerate(chain[1:-1], 1)}
    return {key: (times[first], times[second]) for key, (first, second, *_) in annotations.items()}


def render_elan(transcript: Transcript) -> str:
    document = Eaf(author="Sonorant")
    document.adocument["DATE"] = "1970-01-01T00:00:00Z"  # the same result is the same file
    document.remove_tier("default")
    document.add_linguistic_type(_POINT)
    document.add_linguistic_type(_DETAIL, "Symbolic_Association", timealignable=False)
    if transcript.audio:
        kind = "audio/x-wav" if transcript.audio.suffix.lower() == ".wav" else "unknown"
        document.add_linked_file(transcript.audio.absolute().as_uri(), mimetype=kind)
    rows, end = to_rows(transcript, digits=3)
    end = max(ceil(end * 1000), *(len(row.entries) + 1 for row in rows)) / 1000
    for row in rows:
        _add_row(document, tidy(row, end, 3)._replace(name=_NOT_XML.sub("", row.name) or "tier"))
    document.properties = [("lastUsedAnnotationId", str(document.maxaid))]
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(document)}'


def _add_row(document: Any, row: Row) -> None:
    document.add_tier(row.name, _POINT if row.points else "default-lt")
    details: dict[Role, dict[str, str]] = {}
    for start, end, label, item in row.entries:
        first = round(start * 1000)
        last = max(round(end * 1000), first + 1)
        document.add_annotation(row.name, first, last, _NOT_XML.sub("", label))
        key = next(reversed(document.tiers[row.name][0]))
        if isinstance(item, Word):
            details.setdefault(Role.WORD_STATUS, {})[key] = item.status.value
        if item and item.confidence is not None:
            role = Role.WORD_CONFIDENCE if isinstance(item, Word) else Role.PHONE_CONFIDENCE
            details.setdefault(role, {})[key] = f"{item.confidence:.3f}"
    for role, labels in details.items():
        name = tier_name(role_of(Tier(row.name))[0], role)
        document.add_tier(name, _DETAIL, parent=row.name)
        # pympi's own method searches the parent tier for every annotation.
        for key, label in labels.items():
            document.tiers[name][1][document.generate_annotation_id()] = (key, label, None, None)
