"""Train a model on a corpus."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sonorant.choices import check_name
from sonorant.corpus.layouts import Corpus, Recording, read_corpus
from sonorant.errors import SonorantError, UsageError
from sonorant.files import atomic_write
from sonorant.lexicon.class_files import read_classes
from sonorant.lexicon.dictionary import read_dictionary
from sonorant.lexicon.lexicon import Lexicon, build_lexicon
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.lexicon.rules import read_rules
from sonorant.lm.training import sentences_of, stored_language_model
from sonorant.model.file import ENGLISH, is_model, load_model, save_model
from sonorant.model.model import Model
from sonorant.parallel import one_blas_thread
from sonorant.tasks.corrections import read_corrections, with_conventions
from sonorant.tasks.examples import read_examples
from sonorant.tasks.htk_corpus import feature_header, reading
from sonorant.tasks.htk_training import for_users, lexicon_of_phones, methods_for
from sonorant.tasks.shared_work import SharedWork
from sonorant.tasks.train_methods import Methods, choose_methods
from sonorant.tasks.train_start import STARTS, is_little, seed_model, survey
from sonorant.tasks.utterances import mismatch
from sonorant.text.languages import primary_language
from sonorant.training.discriminative import DISCRIMINATIVE
from sonorant.training.method import AcousticMethod
from sonorant.training.recipe import FROM_FLAT, Plan, Stage, flat_model
from sonorant.training.run import run_stages
from sonorant.training.seed import FROM_SEED
from sonorant.training.training_set import TrainingSet
from sonorant.types import Progress, State, StrPath, no_progress, path_list
from sonorant.version import __version__
from sonorant.workers.opening import open_workers
from sonorant.workers.workers import Workers

logger = logging.getLogger(__name__)

_TELEPHONE_RATE = 8000


def warn(failure: SonorantError) -> None:
    logger.warning("%s", failure)


def train(
    corpus: StrPath | Sequence[StrPath] | Corpus,
    output: StrPath | None = None,
    *,
    dictionary: StrPath | None = None,
    language: str | None = None,
    units: str | None = None,
    features: str | None = None,
    transform: str | None = None,
    acoustic: str | None = None,
    robust: str | None = None,
    noises: StrPath | None = None,
    start: str = STARTS[0],
    text: StrPath | Sequence[StrPath] = (),
    rules: StrPath | None = None,
    classes: StrPath | None = None,
    corrected: StrPath | None = None,
    gaussians: int | None = None,
    discriminative: bool = False,
    channel: int | None = None,
    jobs: int | None = None,
    memory: float | None = None,
    cluster: StrPath | Workers | None = None,
    progress: Progress = no_progress,
    on_failure: Callable[[SonorantError], None] = warn,
    shared: SharedWork | None = None,
) -> Model:
    """Train a model, and write it to `output`. The same input gives the same model.

    Args:
        units, features, transform, acoustic, robust: each the name of a method, with any settings
            after colons. By default triphone, mfcc, lda, gmm and auto.
        noises: a folder of noise recordings, for the methods that train with noise.
        start: "flat"; "english", to adapt the bundled model; or "auto", which does that for
            under ten minutes of speech, and under 15 s for each phone.
        text: files of further text for the stored trigram, which always has the transcripts.
        rules: a file of rules that propose pronunciation variants.
        classes: a file of phonetic classes, as the decision trees' questions.
        corrected: a folder of hand-corrected alignments of some of the recordings, whose
            boundary conventions the model learns.
        gaussians: a cap on the model's size.
        discriminative: adds a stage of boosted MMI, for recognition.
        channel: counted from 0. By default, wherever the speech is.
        memory: gigabytes of features to hold, by default 0.7. The rest go to a temporary file.
        cluster: the address or the file of a Dask scheduler, whose workers do the work.
        on_failure: is told of each input that is left out.
        shared: lets runs that differ only in their methods share features and stages.

    With an `output`, an interrupted run goes on from its last finished stage when started again.
    """
    names = {"units": units, "features": features, "transform": transform}
    methods = choose_methods(names | {"acoustic": acoustic, "robust": robust}, noises, language)
    start = check_name("start", start, STARTS)
    _check_together(methods, start, noises, discriminative=discriminative)
    if not isinstance(corpus, Corpus):
        corpus = read_corpus(path_list(corpus))
    if output is not None:
        check_output(Path(output))
    for problem in corpus.problems:
        on_failure(problem)
    if not corpus.recordings:
        raise SonorantError("there is no recording with a transcript to train on")

    methods = methods_for(methods, corpus.recordings)
    if corrected is not None and feature_header(corpus.recordings):
        raise UsageError("corrections refine boundaries on sound", "List the audio files.")
    truths = [] if corrected is None else read_corrections(corrected, corpus.recordings)
    shared, recordings, letters = shared or SharedWork(), corpus.recordings, methods.units.letters
    if not (methods.acoustic.needs_phones or language or dictionary or _has_letters(recordings)):
        language = "en"  # any reading of the numerals will do

    def words() -> tuple[Lexicon, State]:
        made = training_lexicon(recordings, dictionary, language, letters=letters, start=start)
        return made, _language_model(recordings, text, made)

    plain, language_model = shared.words((language, letters), words)
    lexicon = plain if rules is None else plain.with_rules(read_rules(rules))
    questions = list(read_classes(classes).values()) if classes else plain.classes
    rate, seconds = survey(corpus.recordings)
    model = seed_model(start, methods, lexicon, lambda: is_little(seconds, recordings, plain))
    front_end = model.front_end if model else methods.front_end()
    if has_features := feature_header(recordings) is not None:
        front_end = reading(front_end, recordings)
    elif not model and rate < front_end.rate:
        front_end = methods.front_end(_TELEPHONE_RATE)

    keep_samples = methods.needs_samples or shared.keep_samples
    checkpoint = None if output is None else Path(f"{output}.checkpoint")
    start = ENGLISH if model else "flat"
    with open_workers(cluster, jobs, memory) as workers, one_blas_thread():
        read = partial(
            read_examples,
            recordings,
            lexicon,
            front_end,
            model.voice if model else None,
            seconds=None if has_features else seconds,
            keep_samples=keep_samples,
            channel=channel,
            workers=workers,
            progress=progress,
            on_failure=on_failure,
        )
        key = front_end, language, letters, keep_samples, start, cluster and workers
        data, voice, fine_voice = shared.examples(key, workers, read)
        in_context, adapted = methods.units.in_context, methods.acoustic.adapted
        plan = Plan(plain, fine_voice, in_context, questions, gaussians, adapted)
        seconds = float(data.lengths.sum()) * front_end.step
        if not model:
            _check_enough(seconds, methods)
        stages: tuple[Stage, ...] = FROM_SEED if model else FROM_FLAT
        model, originals = model or flat_model(front_end, voice, lexicon, data), len(data.groups)
        for method in methods.steps:
            if discriminative and method is methods.robust:
                stages = (*stages, DISCRIMINATIVE)
            model, data = method.prepare(model, data)
            stages = method.stages(stages)
        model, data, taken = run_stages(
            stages,
            model,
            data,
            plan,
            checkpoint=checkpoint,
            finished=shared.stages,
            progress=progress,
        )
        began = workers.clock()
        for method in methods.steps:
            model = method.finish(model, data)
        shared.seconds += taken + workers.clock() - began
    data = data.with_groups(data.groups[:originals])  # a method may have added copies
    _report_misfits(data, on_failure)
    model = replace(model, stored_language_model=language_model)
    model = for_users(model, dictionary, language)
    if truths:
        model = with_conventions(model, truths, channel, jobs)
    about = {
        "made_by": f"sonorant {__version__}",
        **methods.names,
        "start": start,
        "utterances": len(data.lengths) - len(data.misfits()),
        "hours": round(seconds / 3600, 3),
    }
    if isinstance(methods.acoustic, AcousticMethod) and not model.acoustic:
        about["acoustic"] = "gmm"
    model = replace(model, about=about)
    if output is not None and checkpoint:
        save_model(model, output)
        checkpoint.unlink(missing_ok=True)
    return model


def _check_together(
    methods: Methods, start: str, noises: StrPath | None, *, discriminative: bool
) -> None:
    if noises is not None and not methods.uses_noises:
        raise UsageError("nothing would use the noises", "Add --robust multi-condition.")
    if discriminative and methods.units.parallel > 1:
        raise UsageError("parallel states cannot be trained discriminatively", "Leave out one.")
    if start == ENGLISH and (against := methods.against_borrowing) not in ([], ["--units phone"]):
        cause = f"the English model cannot be the start of {against[-1]}"
        raise UsageError(cause, "Use `--start flat`.")


def _check_enough(seconds: float, methods: Methods) -> None:
    if seconds < min(method.least_seconds for method in methods.steps):
        raise SonorantError(
            f"{seconds:.1f} s of speech is too little to train on from a flat start",
            "Add recordings."
            if methods.against_borrowing
            else "Add recordings, or use IPA or ARPAbet phones and `--start english`.",
        )


def _report_misfits(data: TrainingSet, on_failure: Callable[[SonorantError], None]) -> None:
    if 2 * len(misfits := data.misfits()) > len(data.lengths):
        logger.warning("Most transcripts fit badly. Check the pairing, channel and language.")
        return
    for source in misfits:
        on_failure(mismatch(source))


def _has_letters(recordings: Sequence[Recording]) -> bool:
    return any(r.transcript and any(map(str.isalpha, r.transcript.text)) for r in recordings)


def _is_english(language: str | None, start: str) -> bool:
    return primary_language(language) == "en" if language else start == ENGLISH


def check_output(path: Path) -> None:
    """Refuse now, rather than after the work, and never replace what is not a model."""
    if path.exists() and not is_model(path):
        raise UsageError("exists, and is not a Sonorant model", "Choose another name.", path=path)
    with atomic_write(path.with_name(f".{path.name}.probe")) as probe:
        probe.touch()
    path.with_name(f".{path.name}.probe").unlink()


def training_lexicon(
    recordings: Sequence[Recording],
    dictionary: StrPath | None,
    language: str | None,
    *,
    letters: bool = False,
    start: str = "flat",
) -> Lexicon:
    if not letters and (phones := lexicon_of_phones(recordings, dictionary)):
        return phones
    if dictionary is None and not letters and _is_english(language, start):
        return load_model(ENGLISH).lexicon
    return build_lexicon(
        [r.transcript.text for r in recordings if r.transcript],
        dictionary=None if dictionary is None else read_dictionary(dictionary),
        language=language,
        letters=letters,
    )


def _language_model(
    recordings: Sequence[Recording], text: StrPath | Sequence[StrPath], lexicon: Lexicon
) -> State:
    said = [u.text for r in recordings if r.transcript for u in r.transcript.utterances]
    if isinstance(lexicon, PhoneLexicon):
        sentences = [line.split() for line in said if line]
    else:
        sentences = sentences_of(said, language=lexicon.language, known=lexicon.knows)
    texts = path_list(text)
    return stored_language_model(sentences, texts, lexicon).state()
