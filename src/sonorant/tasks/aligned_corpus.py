"""Finds each recording's phones: beside it, in another folder, or by aligning its text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

from sonorant.choices import check_exists
from sonorant.corpus.choosing import with_channels
from sonorant.corpus.folders import namesakes, scan
from sonorant.corpus.layouts import read_any
from sonorant.corpus.ledger import Ledger
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError
from sonorant.formats.fields import PAUSE_LABELS
from sonorant.formats.registry import read_recordings
from sonorant.formats.tier_names import Role, role_of, tier_name
from sonorant.formats.tiers_in import from_tiers
from sonorant.lexicon.phone_labels import is_phone
from sonorant.transcript import Mark, Tier, Transcript
from sonorant.types import StrPath

_OVERHANG = 0.1  # seconds that a phone may lie past its recording's end
_MAY_BE_ANYTHING = ".json", ".csv", ".tsv", ".txt"
_BY_HAND = re.compile(r"(.*?)[\W_]*(?:phon(?:e|eme)?|segment|vowel|(word))s?\W*", re.IGNORECASE)


class UnalignedError(SonorantError):
    """Nothing is wrong with a recording, but nothing says what is in it."""


def aligned_corpus(
    corpus: Corpus, paths: Sequence[StrPath], alignments: Sequence[StrPath], **options: Any
) -> Corpus:
    """Those of the recordings found under `paths` that can be given phones.

    Its `problems` say why the others cannot. `options` are those of `align`.
    """
    found, problems = {}, list[SonorantError]()
    files, read = _candidates(corpus, alignments, problems), lru_cache(8)(read_recordings)
    unaligned, ledger = [], Ledger()
    for recording in corpus.recordings:
        try:
            # A person's corrections come before Sonorant's own output.
            own = sorted(files[recording.name], key=ledger.is_ours)
            if ready := next(_with_phones(recording, own, read), None):
                found[recording.name] = ready
            else:
                unaligned.append(recording)
        except SonorantError as error:
            problems.append(error)
    if alignments:
        problems += [_without_phones(r, files[r.name], alignments) for r in unaligned]
    elif unaligned:
        found |= {r.name: r for r in _aligned_now(unaligned, paths, problems, options)}
    return Corpus([found[r.name] for r in corpus.recordings if r.name in found], problems)


def check_fit(recording: Recording) -> None:
    """Refuse an alignment that was made for a longer recording."""
    assert recording.transcript
    end = max(phone.end for word in recording.transcript.words for phone in word.phones)
    if end > (seconds := recording.audio.duration()) + _OVERHANG:
        cause = f"lasts {seconds:.2f} s, but its alignment goes on to {end:.2f} s"
        raise SonorantError(cause, "Check that they belong together.", path=recording.audio.path)


def has_phones(transcript: Transcript) -> bool:
    return any(word.phones for word in transcript.words)


def _without_phones(
    recording: Recording, files: list[Path], alignments: Sequence[StrPath]
) -> UnalignedError:
    if files:
        cause, remedy = f"has no phones in {files[0]}", "Call their tier `phones`."
    else:
        cause = f"has no alignment in {', '.join(map(str, alignments))}"
        remedy = "Give it a file of its name, with a tier of phones."
    return UnalignedError(cause, remedy, path=recording.audio.path)


def _candidates(
    corpus: Corpus, alignments: Sequence[StrPath], problems: list[SonorantError]
) -> dict[PurePosixPath, list[Path]]:
    if not alignments:
        beside = cache(lambda at: namesakes(at, [f.name for f in at.glob("*")], PurePosixPath()))
        groups = {
            r.name: path and beside(path.parent).get(normalize("NFC", path.stem))
            for r in corpus.recordings
            for path in [r.audio.path]
        }
        return {name: group.texts if group else [] for name, group in groups.items()}
    listed: dict[str, list[Path]] = {}
    for place in map(check_exists, alignments):
        if place.is_dir():
            listed |= {
                normalize("NFC", str(g.name)): g.texts for g in scan(place, problems) if g.texts
            }
        elif len(corpus.recordings) == len(alignments) == 1:
            return {corpus.recordings[0].name: [place]}
        else:
            listed |= {normalize("NFC", name): [place] for name in read_recordings(place)}
    keys = {r.name: next((k for k in _names(r) if k in listed), "") for r in corpus.recordings}
    claims = Counter(keys.values())
    # One `01.TextGrid` does not serve both `a/01.wav` and `b/01.wav`.
    return {
        name: listed.get(key, []) if claims[key] == 1 or key == str(name) else []
        for name, key in keys.items()
    }


def _names(recording: Recording) -> list[str]:
    """Its name in the corpus, then the ends of its path, longest first."""
    parts = recording.audio.path.absolute().with_suffix("").parts if recording.audio.path else ()
    ends = ("/".join(parts[first:]) for first in range(1, len(parts)))
    return [normalize("NFC", name) for name in (str(recording.name), *ends)]


def _with_phones(
    recording: Recording, files: list[Path], read: Callable[[Path], dict[str, Transcript]]
) -> Iterator[Recording]:
    for path in files:
        try:
            held = read(path)
        except SonorantError:
            if len(files) > 1 and path.suffix.lower() in _MAY_BE_ANYTHING:
                continue
            raise
        named = (held[name] for name in _names(recording) if name in held)
        transcript = next(iter(held.values())) if len(held) == 1 else next(named, Transcript())
        if has_phones(transcript := _with_spare_phones(transcript)):
            transcript = with_channels(transcript, path, recording.audio)
            yield replace(recording, transcript=transcript, transcript_path=path)


def _with_spare_phones(transcript: Transcript) -> Transcript:
    """Adds tiers of phones that have no words beside them, or that a person named another way."""
    kept = [u for u in transcript.utterances if any(word.phones for word in u.words)]
    tiers = [tier for tier in transcript.tiers if tier.marks and not tier.points]
    phones = {role_of(tier)[0]: tier for tier in tiers if role_of(tier)[1] == Role.PHONES}
    words: dict[str, Sequence[Mark]] = {}
    if kept:
        phones = {who: t for who, t in phones.items() if who and who not in transcript.speakers}
    else:
        named = [(m, tier) for tier in tiers if (m := _BY_HAND.fullmatch(tier.name.strip()))]
        words = {match[1]: tier.marks for match, tier in named if match[2]}
        if not phones:
            named.sort(key=lambda pair: len(pair[1].marks))  # a speaker's fullest tier wins
            phones = {m[1]: tier for m, tier in named if not m[2] and _mostly_phones(tier)}
            if len(phones) == 1:  # "stressed vowels" is nobody's name
                ((who, tier),) = phones.items()
                phones, words = {"": tier}, {"": words.get(who) or words.get("", ())}
    for who, tier in phones.items():
        timed = [u for u in transcript.utterances if who in ("", u.speaker)]
        marks = [Mark(w.text, w.start, w.end) for u in timed for w in u.words] or words.get(who)
        pair = (
            Tier(
                tier_name(who, Role.WORDS),
                tuple(marks or (replace(m, label="") for m in tier.marks)),
            ),
            Tier(tier_name(who, Role.PHONES), tier.marks),
        )
        kept += from_tiers(pair, transcript.duration).utterances
    return replace(transcript, utterances=tuple(kept)) if phones else transcript


def _mostly_phones(tier: Tier) -> bool:
    labels = [mark.label.strip() for mark in tier.marks]
    labels = [label for label in labels if label.lower() not in PAUSE_LABELS]
    return 2 * sum(map(is_phone, labels)) > len(labels)


def _aligned_now(
    recordings: list[Recording],
    paths: Sequence[StrPath],
    problems: list[SonorantError],
    options: dict[str, Any],
) -> list[Recording]:
    texts = read_any(paths)
    by_name = {recording.name: recording for recording in texts.recordings}
    faults = {Path(p.path).with_suffix(""): p for p in texts.problems if p.path}
    waiting = []
    for recording in recordings:
        path = recording.audio.path
        if (read := by_name.get(recording.name)) and read.transcript:
            waiting.append(read)
        else:
            remedy = "Put either beside it, or name the folder of alignments with --alignments."
            missing = UnalignedError("has no alignment or transcript", remedy, path=path)
            problems.append(faults.get(Path(path or "-").with_suffix(""), missing))
    if not waiting:
        return []
    from sonorant.tasks.align import align
    from sonorant.tasks.utterances import mismatch

    results = align(Corpus(waiting), **options)
    problems += results.failures
    done, rest = [], iter(waiting)
    for transcript in results:  # in the same order, less those that failed
        recording = next(r for r in rest if r.audio.path == transcript.audio)
        if has_phones(transcript):
            done.append(replace(recording, transcript=transcript))
        else:
            problems.append(mismatch(transcript.audio))
    return done
