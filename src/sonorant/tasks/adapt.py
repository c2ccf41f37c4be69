"""Adapt a model to a speaker, an accent or a channel."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from math import inf
from pathlib import Path

from sonorant.choices import check_name
from sonorant.corpus.layouts import read_any
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.lm.language_model import LanguageModel, load_language_model
from sonorant.model.file import load_model, save_model
from sonorant.model.model import Model
from sonorant.tasks.choose_model import fitting_model
from sonorant.tasks.examples import read_examples
from sonorant.tasks.recognise import Extras, compile_recogniser, recognise
from sonorant.tasks.train import check_output, warn
from sonorant.tasks.utterances import mismatch
from sonorant.training.accent import learn_rules, phone_shifts
from sonorant.training.adaptation import (
    METHODS,
    adapt_gaussians,
    adapt_pace,
    align_afresh,
    suitable_methods,
)
from sonorant.training.as_in_use import compensated, of_nearest_corpus, uncompensated
from sonorant.training.pronunciations import learn_pronunciations, usage_in
from sonorant.training.trainer import Trainer
from sonorant.transcript import Transcript, Utterance
from sonorant.types import Progress, State, StrPath, no_progress, path_list
from sonorant.workers.workers import Workers

logger = logging.getLogger(__name__)

AUTO = "auto"
_PASSES = 25
_ACCENT_SECONDS = 120.0  # of transcribed speech
_LEAST_CONFIDENCE = 0.5  # of a recognised word that is learned from
_LISTENINGS = 2  # the second hears with the adapted model
_MOST_PAUSE = 0.5


def adapt(
    model: StrPath | Model,
    corpus: StrPath | Sequence[StrPath] | Corpus,
    output: StrPath | None = None,
    *,
    method: str = AUTO,
    dictionary: StrPath | None = None,
    lm: StrPath | LanguageModel | None = None,
    transcripts: bool = True,
    variants: bool = True,
    channel: int | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    on_failure: Callable[[SonorantError], None] = warn,
) -> Model:
    """A model that fits the corpus better. Its `about["adaptation"]` says what changed.

    Args:
        method: "auto", to follow the amount of speech; or any of "fmllr", "mllr" and "map".
        lm: for recognising the recordings that have no transcript. By default the model's own.
        transcripts: False ignores those that there are.
        variants: with two minutes of transcribed speech, also learn how its words are pronounced.
    """
    names = [check_name("method", n, (AUTO, *METHODS)) for n in method.replace("+", ",").split(",")]
    if output is not None:
        if not isinstance(model, Model) and Path(model).resolve() == Path(output).resolve():
            raise UsageError("is the model to adapt", "Give the new one another name.", path=output)
        check_output(Path(output))
    start = fitting_model(load_model(model), dictionary, None)
    assert start
    if start.matcher:
        cause = f"a `{start.matcher.name}` model cannot be adapted"
        raise UsageError(cause, "Train it again, with the new recordings.")
    if not isinstance(corpus, Corpus):
        paths = path_list(corpus)
        corpus = read_any(paths, transcripts=transcripts)
    lm = None if lm is None else load_language_model(lm)
    failures = {str(problem): problem for problem in corpus.problems}
    given = [r for r in corpus.recordings if r.transcript and transcripts]
    unread = [r for r in corpus.recordings if not (r.transcript and transcripts)]
    adaptation = _Adaptation(
        start, [] if AUTO in names else names, channel, jobs, progress, failures
    )
    try:
        if not corpus.recordings:
            raise SonorantError("there is no recording to adapt to", "Give a folder of recordings.")
        adapted = adaptation.run(given, transcribed=inf if variants else 0) if given else start
        transcribed = adapted.about["adaptation"]["seconds"] if given and variants else 0
        for _ in range(_LISTENINGS if unread else 0):
            heard = adaptation.heard(unread, adapted, lm)
            if not heard and not given:
                remedy = "Give transcripts, or with --lm a language model that fits the speech."
                raise SonorantError("no word was recognised surely enough to learn from", remedy)
            adapted = adaptation.run([*given, *heard], transcribed=transcribed)
    finally:
        for failure in failures.values():
            on_failure(failure)
    if adaptation.caveat:
        logger.warning("%s", adaptation.caveat)
    if output is not None:
        save_model(adapted, output)
    return adapted


class _Adaptation:
    def __init__(
        self,
        start: Model,
        methods: list[str],
        channel: int | None,
        jobs: int | None,
        progress: Progress,
        failures: dict[str, SonorantError],
    ) -> None:
        self._start, self._methods, self._failures = start, methods, failures
        self._channel, self._jobs, self._progress = channel, jobs, progress
        self._recognised: set[Path | None] = set()
        self.caveat = ""  # about the last run

    def heard(
        self, recordings: list[Recording], model: Model, lm: LanguageModel | None
    ) -> list[Recording]:
        """With the stretches of words that the model is sure of as their transcripts."""
        kept = []
        for recording, found in recognise(
            recordings,
            compile_recogniser(model, lm=lm),
            Extras(),
            channel=self._channel,
            jobs=self._jobs,
            progress=self._progress,
        ):
            if isinstance(found, SonorantError):
                self._failed(found)
            elif stretches := _sure_stretches(found):
                self._recognised.add(recording.audio.path)
                kept.append(replace(recording, transcript=Transcript(stretches)))
        return kept

    def run(self, recordings: list[Recording], *, transcribed: float) -> Model:
        """Variants are learned only where most of the speech, so many seconds, is `transcribed`."""
        start, step, done = self._start, self._start.front_end.step, iter(range(1, _PASSES))
        data, _, _ = read_examples(
            recordings,
            start.lexicon,
            start.front_end,
            start.voice,
            seconds=None,
            keep_samples=bool(start.compensation),
            channel=self._channel,
            workers=Workers(self._jobs),
            progress=self._progress,
            on_failure=self._failed,
        )

        def tick() -> None:
            self._progress("Adapting", next(done, _PASSES - 0.5), _PASSES)

        plain = of_nearest_corpus(start, data)
        suited, data = compensated(plain, data)
        trainer = Trainer(suited, data, None, tick)
        align_afresh(trainer)
        seconds = step * trainer.speech_frames()
        methods, self.caveat = suitable_methods(trainer, seconds, self._methods)
        report: State = {"methods": methods, "seconds": round(seconds, 1), "rules": []}
        report["phones"], report["features"] = phone_shifts(trainer)
        accent = min(transcribed, seconds) >= max(_ACCENT_SECONDS, seconds / 2)
        rules = learn_rules(trainer) if accent else []
        if methods:
            adapt_gaussians(trainer, methods)
            report["pace"] = round(adapt_pace(trainer), 2)
        model = trainer.model if methods else start
        if accent:
            said = trainer.shards.total(usage_in)
            model = learn_pronunciations(model, start.lexicon.with_rules(()), said)
            rules = list({str(rule): rule for rule in (*start.lexicon.rules, *rules)}.values())
            model = replace(model, lexicon=model.lexicon.with_rules(rules))
            report["rules"] = list(map(str, rules))
        misfits = trainer.shards.training_set().misfits()
        if 2 * len(misfits) > len(data.lengths):
            remedy = "Check the pairing, the channel and the language."
            raise SonorantError("most transcripts do not fit their recordings", remedy)
        for source in misfits:
            if source not in self._recognised:  # a wrong guess is not the user's to mend
                self._failed(mismatch(source))
        self._progress("Adapting", _PASSES, _PASSES)
        report["utterances"] = len(data.lengths) - len(misfits)
        model = uncompensated(model, suited, plain).rounded() if methods else model
        return replace(model, about={**start.about, "adaptation": report})

    def _failed(self, failure: SonorantError) -> None:
        self._failures[str(failure)] = failure


def _sure_stretches(found: Transcript) -> tuple[Utterance, ...]:
    """Each reaches into the pauses beside it, up to the middle."""

    def is_sure(index: int) -> bool:
        return bool(words[index].text) and (words[index].confidence or 0) >= _LEAST_CONFIDENCE

    words, stretches = found.words, []
    middles = [0.0, *((a.end + b.start) / 2 for a, b in pairwise(words)), found.duration or inf]
    numbers = [n for n, utterance in enumerate(found.utterances) for _ in utterance.words]
    for (sure, _), run in groupby(range(len(words)), lambda i: (is_sure(i), numbers[i])):
        if sure and (own := list(run)):
            first, last = own[0], own[-1]
            start = max(middles[first], words[first].start - _MOST_PAUSE)
            end = min(middles[last + 1], words[last].end + _MOST_PAUSE)
            stretches.append(Utterance(" ".join(words[i].text for i in own), start, end))
    return tuple(stretches)
