"""The table of `measure`: a row for each phone, from recordings that have alignments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import PurePosixPath
from unicodedata import normalize

import numpy as np

from sonorant.corpus.recording import Recording
from sonorant.dsp.formants import RATE, Tract
from sonorant.dsp.phone_acoustics import COLUMNS, POINTS, hear, measure_spans, tract_of
from sonorant.dsp.pitch import STEP
from sonorant.errors import SonorantError
from sonorant.lexicon.phone_labels import is_phone, is_vowel
from sonorant.lexicon.phones import base_phone, classes_of
from sonorant.parallel import parallel_map, worker_count
from sonorant.tasks.aligned_corpus import check_fit
from sonorant.transcript import Phone, Word
from sonorant.types import Array, Bools, Doubles, Floats, Progress

Table = dict[str, Array]

_STRETCH, _GAP, _MARGIN = 30.0, 2.0, 0.1  # seconds: the most read at once, and round its phones
_TRACT_SECONDS = 20.0  # of vowels, from which a speaker's ceiling is chosen
_TOUCHING = 0.005
_FEWEST_VOWELS, _FEWEST_PHONES = 3, 3  # kinds and tokens, for a speaker's mean and deviation
# Each column's values, as classes of phones, with another name after a colon.
_FEATURES = {
    "manner": "vowel stop affricate fricative nasal liquid glide tap trill",
    "sonority": "sonorant obstruent",
    "voicing": "voiced voiceless",
    "place": "bilabial labiodental dental alveolar postalveolar retroflex palatal velar uvular "
    "pharyngeal glottal",
    "openness": "high:closed mid low:open",
    "backness": "front central back",
    "rounding": "rounded unrounded",
    "glide": "monophthong diphthong",
    "stress": "stressed unstressed",
}


@dataclass
class _Stretch:
    """Some phones of one speaker that lie close together."""

    recording: Recording
    speaker: str
    channel: int | None
    said: list[tuple[Word, Phone]] = field(default_factory=list)

    @property
    def span(self) -> tuple[float, float]:
        end = max(phone.end for _, phone in self.said)
        return max(self.said[0][1].start - _MARGIN, 0), end + _MARGIN

    @property
    def spans(self) -> Doubles:
        first = self.span[0]
        return np.array([(phone.start - first, phone.end - first) for _, phone in self.said])

    @property
    def vowels(self) -> Bools:
        return np.array([is_vowel(phone.label) for _, phone in self.said])


def phone_table(
    recordings: Sequence[Recording],
    failures: list[SonorantError],
    *,
    speaker: str | None,
    groups: Mapping[str, str] | None,
    channel: int | None,
    jobs: int | None,
    progress: Progress,
) -> Table:
    """Columns by name. Recordings that cannot be read join the `failures`."""
    stretches = [_stretches(recording, speaker, channel) for recording in recordings]
    by_speaker = defaultdict(list)
    for stretch in (stretch for own in stretches for stretch in own):
        by_speaker[stretch.speaker].append(stretch)
    tracts = dict(zip(by_speaker, parallel_map(_tract, by_speaker.values(), jobs), strict=True))

    many = len(recordings) >= worker_count(jobs)  # or else the cores share each recording

    def measure(pair: tuple[_Stretch, Floats]) -> tuple[_Stretch, Doubles]:
        own, samples = pair
        return own, measure_spans(samples, own.spans, own.vowels, tracts[own.speaker])

    def work(own: list[_Stretch]) -> list[tuple[_Stretch, Doubles]] | SonorantError:
        try:
            check_fit(own[0].recording)
            found = list(parallel_map(measure, _read(own), jobs))
        except SonorantError as error:
            return error
        return sorted(found, key=lambda pair: pair[0].span)

    measured = []
    progress("Measuring", 0, len(recordings))
    results = parallel_map(work, stretches, jobs) if many else map(work, stretches)
    for done, result in enumerate(results, 1):
        if isinstance(result, SonorantError):
            failures.append(result)
        else:
            measured += result
        progress("Measuring", done, len(recordings))
    table = _labels([stretch for stretch, _ in measured], groups)
    values = np.concatenate([np.empty((0, len(COLUMNS))), *(rows for _, rows in measured)])
    table |= zip(COLUMNS, values.round(1).T, strict=True)
    table["ceiling"] = np.array([tracts[name].ceiling for name in table["speaker"]])
    table["ceiling"][table["manner"] != "vowel"] = np.nan
    return table | _normalised(table)


def rows_by(column: Array) -> dict[str, Array]:
    """The numbers of the rows that hold each value."""
    rows = defaultdict(list)
    for number, value in enumerate(column):
        rows[value].append(number)
    return {value: np.array(numbers) for value, numbers in rows.items()}


def vowel_names(phones: Array) -> Array:
    """Without stress, but for ARPAbet's AH0 and ER0, which are vowels of their own."""
    return np.array([p if p.upper() in ("AH0", "ER0") else base_phone(p) for p in phones], object)


def _stretches(recording: Recording, speaker: str | None, channel: int | None) -> list[_Stretch]:
    assert recording.transcript
    said: dict[tuple[str, int | None], list[tuple[Word, Phone]]] = defaultdict(list)
    folder = recording.corpus.removesuffix(".")  # where several were given, as by corpus/*
    for utterance in recording.transcript.utterances:
        name = utterance.speaker or recording.speaker or speaker or folder or str(recording.name)
        own = name, utterance.channel if channel is None else channel
        said[own] += [(word, phone) for word in utterance.words for phone in word.phones]
    stretches: list[_Stretch] = []
    for own, pairs in said.items():
        start = end = -np.inf
        for word, phone in sorted(pairs, key=lambda pair: pair[1].start):
            if phone.start - end > _GAP or phone.end - start > _STRETCH:
                stretches.append(_Stretch(recording, *own))
                start = phone.start
            stretches[-1].said.append((word, phone))
            end = phone.end
    return stretches


def _read(stretches: list[_Stretch]) -> Iterator[tuple[_Stretch, Floats]]:
    """Of one recording, in a pass for each channel."""
    for channel in dict.fromkeys(stretch.channel for stretch in stretches):
        own = sorted((s for s in stretches if s.channel == channel), key=lambda s: s.span)
        excerpts = own[0].recording.audio.excerpts([s.span for s in own], RATE, channel=channel)
        yield from zip(own, excerpts, strict=True)


def _tract(stretches: list[_Stretch]) -> Tract:
    heard, seconds = [hear(np.zeros(1, np.float32))], 0.0
    for _, own in groupby(stretches, key=lambda stretch: stretch.recording.name):
        with suppress(SonorantError):  # measuring meets it again
            for stretch, samples in _read(list(own)):
                heard.append(hear(samples, stretch.spans[stretch.vowels]))
                if (seconds := seconds + heard[-1].chosen.sum() * STEP) >= _TRACT_SECONDS:
                    return tract_of(heard)
    return tract_of(heard)


def _labels(stretches: list[_Stretch], groups: Mapping[str, str] | None) -> Table:
    texts, numbers, latest = [], [], dict[tuple[PurePosixPath, str], tuple[list[str], Phone]]()
    for stretch in stretches:
        name, speaker = stretch.recording.name, stretch.speaker
        group = _group(speaker, stretch.recording, groups)
        for word, phone in stretch.said:
            row = [
                str(name),
                speaker,
                group,
                word.text,
                phone.label,
                "",
                "",
                *_features(phone.label),
            ]
            if (before := latest.get((name, speaker))) and phone.start - before[1].end < _TOUCHING:
                row[5], before[0][6] = before[1].label, phone.label
            latest[name, speaker] = row, phone
            texts.append(row)
            numbers.append((phone.start, phone.end, phone.end - phone.start, phone.confidence))
    names = "file", "speaker", "group", "word", "phone", "previous", "next", *_FEATURES
    table = dict(zip(names, np.array(texts, object).reshape(-1, len(names)).T, strict=True))
    times = np.array(numbers, float).reshape(-1, 4).round(6).T
    return table | dict(zip(("start", "end", "duration", "confidence"), times, strict=True))


def _group(speaker: str, recording: Recording, groups: Mapping[str, str] | None) -> str:
    if groups is None:
        return recording.speaker.rpartition("/")[0]
    speaker = normalize("NFC", speaker)
    return groups.get(speaker) or groups.get(speaker.rpartition("/")[2], "")


@cache
def _features(phone: str) -> tuple[str, ...]:
    classes = classes_of(phone) if is_phone(phone) else ()
    return tuple(
        next((v.rpartition(":")[2] for v in values.split() if v.partition(":")[0] in classes), "")
        for values in _FEATURES.values()
    )


def _normalised(table: Table) -> Table:
    """Against each speaker's own speech. Formants by Lobanov's method, with each vowel once."""
    formants = {f"f{n}": [f"f{n}_{point}" for point in POINTS] for n in (1, 2, 3)}
    names = ["duration_z", "intensity_relative", "pitch_semitones"]
    names += [f"{column}_z" for columns in formants.values() for column in columns]
    found = {name: np.full(len(table["phone"]), np.nan) for name in names}
    for rows in rows_by(table["speaker"]).values():
        rows = rows[table["manner"][rows] != ""]
        vowels = rows[table["manner"][rows] == "vowel"]
        for kind in (vowels, np.setdiff1d(rows, vowels)):
            timed = kind[table["duration"][kind] > 0]
            logs = np.log(table["duration"][timed])
            found["duration_z"][timed] = _standard(logs, logs, _FEWEST_PHONES)
        intensity, pitch = table["intensity"], table["pitch"]
        found["intensity_relative"][rows] = intensity[rows] - _median(intensity[vowels])
        found["pitch_semitones"][rows] = 12 * np.log2(pitch[rows] / _median(pitch[rows]))
        kinds = [vowels[own] for own in rows_by(vowel_names(table["phone"][vowels])).values()]
        for formant, columns in formants.items():
            usual = np.array([_median(table[f"{formant}_50"][own]) for own in kinds])
            for column in columns:
                found[f"{column}_z"][vowels] = _standard(
                    table[column][vowels], usual, _FEWEST_VOWELS
                )
    return {name: values.round(3) + 0.0 for name, values in found.items()}  # no negative zero


def _median(values: Doubles) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def _standard(values: Doubles, sample: Doubles, fewest: int) -> Doubles:
    known = sample[~np.isnan(sample)]
    if len(known) < fewest or np.ptp(known) < 1e-6:
        return np.full(len(values), np.nan)
    scores: Doubles = (values - known.mean()) / known.std(ddof=1)
    return scores
