"""A page that a teacher can show a child: how the reading went, word by word."""

from sonorant.audio import Audio
from sonorant.lexicon.phones import base_phone
from sonorant.model.learner.result import FAIR, GOOD, Assessment, WordScore
from sonorant.report import sound
from sonorant.report.pages import render_page

# ARPAbet as a child's dictionary would spell it, and a word with the sound between bars.
_KEY = """
    AA ah f|a|ther  AE a c|a|t  AH uh c|u|p  AO aw s|aw|  AW ow c|ow|  AY eye m|y|  B b |b|ed
    CH ch |ch|air  D d |d|og  DH th |th|is  EH e b|e|d  ER er b|ir|d  EY ay d|ay|  F f |f|ish
    G g |g|o  HH h |h|at  IH i s|i|t  IY ee s|ee|  JH j |j|am  K k |k|ey  L l |l|eg  M m |m|an
    N n |n|o  NG ng si|ng|  OW oh g|o|  OY oy b|oy|  P p |p|en  R r |r|ed  S s |s|un  SH sh |sh|oe
    T t |t|en  TH th |th|in  UH uu b|oo|k  UW oo m|oo|n  V v |v|an  W w |w|et  Y y |y|es
    Z z |z|oo  ZH zh trea|s|ure"""
_FIELDS = _KEY.split()
_SPELLINGS = dict(zip(_FIELDS[::3], _FIELDS[1::3], strict=True))
_EXAMPLES = dict(zip(_FIELDS[::3], _FIELDS[2::3], strict=True))


def assessment_page(assessment: Assessment, audio: Audio, *, title: str) -> str:
    """One HTML file, with the recording in it."""
    pieces, duration = sound.encode_pieces(audio)
    labels = {base_phone(phone.label) for word in assessment.words for phone in word.phones}
    spellings, examples = (_SPELLINGS, _EXAMPLES) if labels <= _SPELLINGS.keys() else ({}, {})
    read = [sentence for sentence in assessment.sentences if sentence.score is not None]
    return render_page(
        "assessment.html",
        title=title,
        assessment=assessment,
        practice=[word for sentence in read for word in sentence.words if _needs_practice(word)],
        grade=_grade,
        word_grade=_word_grade,
        spell=lambda phone: spellings.get(base_phone(phone), base_phone(phone)),
        example=lambda phone: examples.get(base_phone(phone), "").split("|"),
        pieces=pieces,
        data=sound.player_settings(duration),
    )


def _grade(score: float) -> str:
    return "good" if score >= GOOD else "fair" if score >= FAIR else "poor"


def _word_grade(word: WordScore) -> str:
    if word.score is None:
        return "skipped" if word.skipped else "plain"
    grade = _grade(word.score)
    return "fair" if grade == "good" and _needs_practice(word) else grade


def _needs_practice(word: WordScore) -> bool:
    return (
        word.skipped
        or (word.score is not None and word.score < GOOD)
        or any(phone.score < FAIR for phone in word.phones)
        or any(stress.right is False for stress in word.stresses)
    )
