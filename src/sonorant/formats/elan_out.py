"""Write ELAN's annotation files, as lines of text: a tree of ten hours would take gigabytes."""

import re
from collections.abc import Iterator
from math import ceil
from xml.sax.saxutils import escape, quoteattr

from sonorant.formats.elan import POINT
from sonorant.formats.tier_names import Role, role_of, tier_name
from sonorant.formats.tiers_out import Row, tidy, to_rows
from sonorant.transcript import Tier, Transcript, Word

_PLAIN, _DETAIL = "default-lt", "detail"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The date is fixed, so that the same result is the same file.
_OPENING = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="Sonorant" DATE="1970-01-01T00:00:00Z" VERSION="2.8" FORMAT="2.8"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv2.8.xsd">"""
_CLOSING = f"""\
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{_PLAIN}" TIME_ALIGNABLE="true" GRAPHIC_REFERENCES="false"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{POINT}" TIME_ALIGNABLE="true" GRAPHIC_REFERENCES="false"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{_DETAIL}" TIME_ALIGNABLE="false" GRAPHIC_REFERENCES="false"
 CONSTRAINTS="Symbolic_Association"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association" DESCRIPTION="One for each of the parent's"/>
<CONSTRAINT STEREOTYPE="Symbolic_Subdivision" DESCRIPTION="Ordered parts of the parent"/>
<CONSTRAINT STEREOTYPE="Time_Subdivision" DESCRIPTION="Timed parts that fill the parent"/>
<CONSTRAINT STEREOTYPE="Included_In" DESCRIPTION="Timed parts within the parent"/>
</ANNOTATION_DOCUMENT>
"""


def render_elan(transcript: Transcript) -> str:
    rows, end = to_rows(transcript, digits=3)
    end = max(ceil(end * 1000), *(len(row.entries) + 1 for row in rows)) / 1000
    body = _Body()
    tiers = [
        "\n".join(body.tiers(tidy(row, end, 3), _NOT_XML.sub("", row.name) or "tier"))
        for row in rows
    ]
    header = [f'<PROPERTY NAME="lastUsedAnnotationId">{body.count}</PROPERTY>']
    if audio := transcript.audio:
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "unknown"
        url = quoteattr(audio.absolute().as_uri())
        header.insert(0, f'<MEDIA_DESCRIPTOR MEDIA_URL={url} MIME_TYPE="{kind}"/>')
    slots = "\n".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{number}" TIME_VALUE="{time}"/>'
        for number, time in enumerate(body.times, 1)
    )
    head = _OPENING, "<HEADER>", *header, "</HEADER>", "<TIME_ORDER>", slots, "</TIME_ORDER>"
    return "\n".join([*head, *tiers, _CLOSING])


class _Body:
    """Numbers the annotations and the time slots of all tiers."""

    def __init__(self) -> None:
        self.count = 0
        self.times: list[int] = []

    def tiers(self, row: Row, name: str) -> Iterator[str]:
        """The row, and a dependent tier for each kind of detail."""
        kind = POINT if row.points else _PLAIN
        yield f'<TIER TIER_ID={quoteattr(name)} LINGUISTIC_TYPE_REF="{kind}">'
        details: dict[Role, dict[int, str]] = {}
        for start, end, label, item in row.entries:
            first, slot = round(start * 1000), len(self.times)
            self.times += first, max(round(end * 1000), first + 1)
            slots = f'TIME_SLOT_REF1="ts{slot + 1}" TIME_SLOT_REF2="ts{slot + 2}"'
            yield self._annotation("ALIGNABLE_ANNOTATION", slots, escape(_NOT_XML.sub("", label)))
            if isinstance(item, Word):
                details.setdefault(Role.WORD_STATUS, {})[self.count] = item.status.value
            if item and item.confidence is not None:
                role = Role.WORD_CONFIDENCE if isinstance(item, Word) else Role.PHONE_CONFIDENCE
                details.setdefault(role, {})[self.count] = f"{item.confidence:.3f}"
        yield "</TIER>"
        for role, labels in details.items():
            own = quoteattr(tier_name(role_of(Tier(name))[0], role))
            parent = f"PARENT_REF={quoteattr(name)}"
            yield f'<TIER TIER_ID={own} LINGUISTIC_TYPE_REF="{_DETAIL}" {parent}>'
            for number, label in labels.items():
                yield self._annotation("REF_ANNOTATION", f'ANNOTATION_REF="a{number}"', label)
            yield "</TIER>"

    def _annotation(self, tag: str, attributes: str, value: str) -> str:
        self.count += 1
        return (
            f'<ANNOTATION><{tag} ANNOTATION_ID="a{self.count}" {attributes}>'
            f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{tag}></ANNOTATION>"
        )
