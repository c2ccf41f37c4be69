from pathlib import Path

from pympi.Elan import Eaf

from sonorant.formats.elan_out import render_elan
from sonorant.transcript import Mark, Phone, Tier, Transcript, Utterance, Word


def test_another_library_reads_the_tiers_and_their_details(tmp_path):
    first = Word("<a>&", 0.1, 0.5, 0.9, phones=(Phone("ə", 0.1, 0.5, 0.25),))
    said = Utterance("<a>& b", 0, 1, words=(first, Word("b\x01", 0.5, 0.75)))
    clicks = Tier('"clicks"', (Mark("!", 0.2, 0.2),), points=True)
    transcript = Transcript((said,), audio=Path("a b.wav"), duration=1, tiers=(clicks,))
    (tmp_path / "a.eaf").write_text(render_elan(transcript), "utf-8")
    document = Eaf(tmp_path / "a.eaf")
    assert {name: document.get_annotation_data_for_tier(name) for name in document.tiers} == {
        '"clicks"': [(200, 201, "!")],
        "words": [(100, 500, "<a>&"), (500, 750, "b")],
        "word status": [(100, 500, "aligned", "<a>&"), (500, 750, "aligned", "b")],
        "word confidence": [(100, 500, "0.900", "<a>&")],
        "phones": [(100, 500, "ə")],
        "phone confidence": [(100, 500, "0.250", "ə")],
    }
    assert document.media_descriptors[0]["MEDIA_URL"].endswith("/a%20b.wav")
    assert dict(document.properties) == {"lastUsedAnnotationId": "8"}
