"""Train and score one system at a time, and keep each result for a later call."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sonorant.choices import name_of, split_spec
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError
from sonorant.files import atomic_write
from sonorant.lm.language_model import LanguageModel, load_language_model
from sonorant.lm.training import sentences_of
from sonorant.model.file import load_model
from sonorant.model.model import Model
from sonorant.model.transcriber import Transcriber
from sonorant.scoring.comparison import Condition, Run
from sonorant.tasks.comparison.grid import OWN_LM, System, is_kind
from sonorant.tasks.comparison.split import Trial, as_recordings, read_trials
from sonorant.tasks.info import info
from sonorant.tasks.lm import lm_train
from sonorant.tasks.recognise import Extras, compile_recogniser, recognise
from sonorant.tasks.score import score_wer
from sonorant.tasks.shared_work import SharedWork
from sonorant.tasks.train import train
from sonorant.transcript import Transcript, Utterance
from sonorant.types import StrPath, no_progress
from sonorant.version import __version__
from sonorant.workers.workers import Workers

_MATCHED = "matched"  # is trained anew for each condition


@dataclass
class Experiment:
    training: Sequence[Recording]
    test: Sequence[Recording]
    folder: Path
    dictionary: StrPath | None
    texts: Sequence[StrPath]
    noises: StrPath | None
    gaussians: int | None
    channel: int | None
    workers: Workers
    rate: int  # the highest of the front ends'
    on_failure: Callable[[SonorantError], None]  # of an input
    shared: SharedWork = field(default_factory=SharedWork)

    def __post_init__(self) -> None:
        self._language_models: dict[tuple[str, str | None], LanguageModel] = {}
        self._ready: tuple[object, Transcriber] | None = None

    def load_language_models(self, systems: Iterable[System]) -> None:
        """Those in files, so that a damaged one is refused before any training."""
        for system in systems:
            if not is_kind(system.lm):
                self._language_model(system.lm, None)

    def run(self, system: System, condition: Condition, source: str) -> Run:
        options = self._options(system, condition, source)
        name = self._name(options)
        texts = self.texts if system.lm == OWN_LM or is_kind(system.lm) else ()
        files = _stamps([system.lm, *_settings(system.lm), source, *texts])
        tested = self._test_key, system.lm, files, condition.snr
        kept = self.folder / "runs" / f"{name}-{_digest(tested)}.json"
        with suppress(OSError, ValueError, TypeError):
            return Run(system.names, condition, **json.loads(kept.read_bytes()))
        path, trials = self.folder / "models" / f"{name}.model", self._trials
        if not self._ready or self._ready[0] != (name, system.lm):
            self._ready = None
            model = self._model(path, options)
            lm = self._language_model(system.lm, model.lexicon.language)
            self._ready = (name, system.lm), compile_recogniser(model, lm=lm)
        transcriber = self._ready[1]
        if transcriber.model.about["acoustic"] != options["acoustic"]:
            raise SonorantError("only its Gaussians could be trained", "Give it more speech.")
        figures = self._score(transcriber, as_recordings(trials, source, condition.snr))
        figures |= {
            "parameters": info(transcriber.model)["parameters"],
            "model_bytes": path.stat().st_size,
            "training_seconds": json.loads(self._time_file(path).read_bytes()),
            "model": path.relative_to(self.folder).as_posix(),
        }
        _write(kept, json.dumps(figures))
        return Run(system.names, condition, **figures)

    def _options(self, system: System, condition: Condition, source: str) -> dict[str, Any]:
        names = dict(system.methods.names)
        if name_of(names["robust"]) == _MATCHED:
            noisy = f"{names['robust']}:noise={source}:snr={condition.snr}"
            names["robust"] = "none" if condition.snr is None else noisy
        noises = self.noises if system.methods.uses_noises else None
        return {**names, "language": system.language, "noises": noises}

    def _name(self, options: dict[str, Any]) -> str:
        """Of a model: it differs when anything that shapes the model does."""
        words = [name_of(str(options[axis])) for axis in ("units", "features", "acoustic")]
        named = [part for value in options.values() for part in _settings(str(value))]
        files = _stamps([self.dictionary, options["noises"], *self.texts, *named])
        shaping = __version__, self._training_key, options, self.gaussians, self.channel, files
        return "-".join([*words, _digest(shaping)])

    def _model(self, path: Path, options: dict[str, Any]) -> Model:
        if self._time_file(path).exists():
            with suppress(SonorantError):
                return load_model(path)
            path.unlink(missing_ok=True)
        model = train(
            Corpus(list(self.training)),
            path,
            **options,
            dictionary=self.dictionary,
            start="flat",  # only some methods can borrow, which would favour them
            text=self.texts,
            gaussians=self.gaussians,
            channel=self.channel,
            jobs=self.workers.jobs,
            cluster=self.workers,
            on_failure=self.on_failure,
            shared=self.shared,
        )
        _write(self._time_file(path), f"{self.shared.seconds:.2f}")
        return model

    def _time_file(self, model: Path) -> Path:
        return self.folder / "runs" / f"{model.stem}.seconds"

    def _language_model(self, name: str, language: str | None) -> LanguageModel | None:
        if name == OWN_LM:
            return None
        language = language if is_kind(name) else None
        if (name, language) not in self._language_models:
            if is_kind(name):
                with TemporaryDirectory() as folder:  # the output may lie within the corpus
                    said = Path(folder, "transcripts.txt")
                    _write(said, "\n".join(text for r in self.training for text in _texts(r)))
                    model = lm_train([said, *self.texts], kind=name, language=language)
            else:
                model = load_language_model(name)
            self._language_models[name, language] = model
        return self._language_models[name, language]

    def _score(self, transcriber: Transcriber, recordings: list[Recording]) -> dict[str, Any]:
        def as_spoken(text: str) -> Transcript:
            sentences = sentences_of([text], language=transcriber.model.lexicon.language)
            return Transcript((Utterance(" ".join(w for s in sentences for w in s)),))

        began, heard = self.workers.clock(), {}
        for recording, found in recognise(
            recordings,
            transcriber,
            Extras(),
            channel=None,
            workers=self.workers,
            progress=no_progress,
        ):
            if isinstance(found, SonorantError):
                raise found
            heard[str(recording.name)] = found.text
        speed = sum(len(t.samples) / t.rate for t in self._trials) / (self.workers.clock() - began)
        said = {str(number): as_spoken(trial.text) for number, trial in enumerate(self._trials)}
        result = score_wer(said, {name: as_spoken(text) for name, text in heard.items()})
        counts = "wer", "words", "substitutions", "deletions", "insertions"
        return {
            **{name: getattr(result, name) for name in counts},
            **dict(zip(("low", "high"), result.interval or (), strict=False)),
            "speed": round(speed, 1),
            "errors": [sum(e.kind != "correct" for e in a.edits) for a in result.alignments],
        }

    @cached_property
    def _trials(self) -> list[Trial]:
        return read_trials(
            self.test,
            highest_rate=self.rate,
            channel=self.channel,
            jobs=self.workers.jobs,
            on_failure=self.on_failure,
        )

    @cached_property
    def _training_key(self) -> str:
        return _corpus_key(self.training)

    @cached_property
    def _test_key(self) -> str:
        return _corpus_key(self.test)


def _texts(recording: Recording) -> list[str]:
    return [u.text for u in recording.transcript.utterances] if recording.transcript else []


def _corpus_key(recordings: Sequence[Recording]) -> str:
    said = [(r.speaker, r.transcript and r.transcript.utterances) for r in recordings]
    return _digest((said, _stamps(r.audio.path for r in recordings)))


def _settings(spec: str) -> list[str]:
    """What follows a method's name, any part of which may name a file."""
    return [setting.partition("=")[2].strip() for setting in split_spec(spec)[1:]]


def _stamps(paths: Iterable[StrPath | None]) -> list[tuple[str, int, int]]:
    """The name, size and time of each file among them, and of those in each folder."""
    stamps = []
    for path in map(Path, filter(None, paths)):
        with suppress(OSError):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                status = file.stat()
                stamps.append((file.name, status.st_size, status.st_mtime_ns))
    return stamps


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode(errors="replace"))
