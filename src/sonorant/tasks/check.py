"""Find every problem in a corpus before a long run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from sonorant.corpus.feature_file import FeatureFile
from sonorant.corpus.layouts import Recording, read_corpus
from sonorant.dsp.quality import Quality, measure_quality
from sonorant.errors import SonorantError
from sonorant.lexicon.dictionary import read_dictionary
from sonorant.lexicon.lexicon import Lexicon, build_lexicon
from sonorant.model.hmms import Hmms
from sonorant.model.model import Model
from sonorant.model.text_graph import fewest_frames
from sonorant.parallel import parallel_map
from sonorant.tasks.choose_model import model_for
from sonorant.tasks.htk_corpus import phone_lexicon
from sonorant.text.tokens import Token
from sonorant.training.recipe import context_free
from sonorant.transcript import Utterance
from sonorant.types import Progress, StrPath, no_progress, path_list

_SILENT_DB = -80
_FAINT_DB = -52
_STEADY_DB = 6
_SHORTEST_STEADY = 1.0  # seconds; a shorter recording may be a single vowel
_NARROW_DB = -50
_TELEPHONE_HIGH_DB, _TELEPHONE_LOW_DB = -37, -12  # gentler slopes count when both ends are cut
_NARROW_RATE = 11025
_CLIPPED_SHARE = 0.004
_FRAME = 0.01  # seconds
_OVERHANG = 0.1  # seconds by which rounding may put an utterance's end past the audio's


@dataclass(frozen=True, slots=True)
class Finding:
    path: str | None
    cause: str
    remedy: str
    fatal: bool  # whether the input cannot be used as it is


@dataclass(frozen=True, slots=True)
class UnknownWord:
    word: str
    count: int
    guesses: tuple[str, ...]  # none if it will count as spoken noise


@dataclass
class Checkup:
    """The findings, and how many inputs are sound, doubtful and unusable."""

    findings: list[Finding] = field(default_factory=list)
    unknown_words: list[UnknownWord] = field(default_factory=list)  # the most frequent first
    seconds: float = 0.0
    done: int = 0
    doubtful: int = 0
    failed: int = 0

    def add(self, findings: Sequence[Finding]) -> None:
        """Count one input."""
        self.findings += findings
        if any(finding.fatal for finding in findings):
            self.failed += 1
        elif findings:
            self.doubtful += 1
        else:
            self.done += 1


def check(
    corpus: StrPath | Sequence[StrPath],
    *,
    model: StrPath | Model | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Checkup:
    """What would go wrong in `align` with the same options, each with its remedy."""
    found = read_corpus(path_list(corpus))
    checkup = Checkup()
    for problem in found.problems:
        checkup.add([_fatal(problem)])
    if not found.recordings:
        return checkup
    try:
        lexicon = _lexicon(found.recordings, model, dictionary, language)
    except SonorantError as error:
        if dictionary is None or error.path != dictionary or not Path(dictionary).exists():
            raise
        checkup.add([_fatal(error)])
        lexicon = _lexicon(found.recordings, model, None, language)
    counts: Counter[str] = Counter()
    hmms = context_free(lexicon.phones)
    qualities = parallel_map(_quality, found.recordings, jobs)
    for done, (recording, quality) in enumerate(zip(found.recordings, qualities, strict=True), 1):
        assert recording.transcript
        said = [(u, lexicon.tokenise(u.text)) for u in recording.transcript.utterances]
        findings = list(_text_findings(recording, said, lexicon))
        if not findings:  # another language's words would bury the list
            counts.update(word for _, tokens in said for word in _words(tokens))
        if isinstance(quality, SonorantError):
            findings.append(_fatal(quality))
        else:
            duration = quality.duration if quality else recording.audio.duration()
            checkup.seconds += duration
            findings += _audio_findings(recording, quality) if quality else ()
            findings += _time_findings(recording, said, duration, lexicon, hmms)
        checkup.add(findings)
        progress("Checking", done, len(found.recordings))
    checkup.unknown_words = _unknown_words(counts, lexicon)
    return checkup


def _fatal(error: SonorantError) -> Finding:
    return Finding(str(error.path) if error.path else None, error.cause, error.remedy, fatal=True)


def _lexicon(
    recordings: list[Recording],
    model: StrPath | Model | None,
    dictionary: StrPath | None,
    language: str | None,
) -> Lexicon:
    if chosen := model_for(recordings, model, dictionary, language):
        return chosen.lexicon
    if phones := phone_lexicon(recordings, dictionary):
        return phones
    texts = (recording.transcript.text for recording in recordings if recording.transcript)
    entries = None if dictionary is None else read_dictionary(dictionary)
    return build_lexicon(texts, dictionary=entries, language=language)


def _quality(recording: Recording) -> Quality | SonorantError | None:
    """None for an undamaged feature file, which has no level or band to judge."""
    try:
        if isinstance(recording.audio, FeatureFile):
            recording.audio.vectors()
            return None
        return measure_quality(recording.audio)
    except SonorantError as error:
        return error


def _audio_findings(recording: Recording, quality: Quality) -> Iterator[Finding]:
    def finding(cause: str, remedy: str, *, fatal: bool = False) -> Finding:
        return Finding(str(recording.audio.path), cause, remedy, fatal)

    for fault in recording.audio.faults:
        yield finding(fault, "Copy or export it again.")
    if quality.level < _SILENT_DB:
        yield finding("the audio is silent", "Check that it is the right file.", fatal=True)
        return
    if quality.contrast < _STEADY_DB and quality.duration >= _SHORTEST_STEADY:
        yield finding("the audio holds only a steady sound", "Listen for speech in it.")
        return
    if quality.level < _FAINT_DB:
        cause = f"low level: the speech is {-quality.level:.0f} dB below full scale"
        yield finding(cause, "Use the original recording, or record with more gain.")
    if quality.clipped > _CLIPPED_SHARE:
        cause = f"clipping: {quality.clipped:.1%} of the speech's samples are at the limit"
        yield finding(cause, "Use a copy that was not amplified, or record with less gain.")
    telephone = quality.high_band < _TELEPHONE_HIGH_DB and quality.low_band < _TELEPHONE_LOW_DB
    if telephone or quality.high_band < _NARROW_DB or recording.audio.info().rate < _NARROW_RATE:
        cause = "narrow band: there is next to nothing above the telephone band"
        yield finding(cause, "Use a wider copy if there is one; fricatives will be less exact.")


def _text_findings(
    recording: Recording, said: list[tuple[Utterance, list[Token]]], lexicon: Lexicon
) -> Iterator[Finding]:
    assert recording.transcript
    path = str(recording.transcript_path)
    if not any(tokens for _, tokens in said):
        yield Finding(path, "the transcript has no words", "Write what is said in it.", fatal=True)
    elif reason := lexicon.misfit(recording.transcript.text):
        cause = f"{recording.name} is not in the model's language: {reason}"
        yield Finding(path, cause, "Give its --language, --dictionary or --model.", fatal=True)


def _time_findings(
    recording: Recording,
    said: list[tuple[Utterance, list[Token]]],
    duration: float,
    lexicon: Lexicon,
    hmms: Hmms,
) -> Iterator[Finding]:
    path = str(recording.audio.path)
    outside = [u for u, _ in said if u.start >= duration or duration + _OVERHANG < u.end < inf]
    if outside:
        cause = (
            f"utterance times lie outside the audio, which ends at {duration:.2f} s: "
            f"{len(outside)} of {len(said)}, the first from {outside[0].start:.2f} s"
        )
        remedy = "Check that the audio is whole, and that the times are in seconds."
        yield Finding(path, cause, remedy, fatal=all(u.start >= duration for u, _ in said))
    crowded = [
        (utterance, len(tokens), room)
        for utterance, tokens in said
        if (room := min(utterance.end, duration) - utterance.start + 1e-6) > 0
        and room < _FRAME * fewest_frames(tokens, lexicon, hmms)
    ]
    if crowded:
        first, words, room = crowded[0]
        cause = f"more text than the audio can hold: {words} words in {room:.2f} s"
        if len(said) > 1:
            cause += f" from {first.start:.2f} s ({len(crowded)} of {len(said)} utterances)"
        remedy = "Check that the transcript belongs to this recording, and that the audio is whole."
        yield Finding(path, cause, remedy, fatal=len(crowded) == len(said))


def _words(tokens: list[Token]) -> list[str]:
    return [word for token in tokens for word in token.likeliest]


def _unknown_words(counts: Counter[str], lexicon: Lexicon) -> list[UnknownWord]:
    entries = lexicon.pronounce(counts)
    return [
        UnknownWord(word, count, tuple(" ".join(p.phones) for p in entries[word].pronunciations))
        for word, count in counts.most_common()
        if entries[word].guessed or not entries[word].pronunciations
    ]
