"""Train and score every combination of some choices on one corpus."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from sonorant.choices import check_exists
from sonorant.corpus.feature_file import sound_only
from sonorant.corpus.layouts import read_corpus
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.files import NoRoomError
from sonorant.lexicon.lexicon import split_language
from sonorant.scoring.comparison import Condition, Run, labels, with_significance
from sonorant.tasks.batch import Outputs
from sonorant.tasks.comparison.experiment import Experiment
from sonorant.tasks.comparison.grid import Axis, System, check_count, conditions_of, systems_of
from sonorant.tasks.comparison.plan_file import read_plan
from sonorant.tasks.comparison.split import check_apart, held_out, speakers_of
from sonorant.types import Progress, StrPath, no_progress, path_list
from sonorant.workers.opening import open_workers
from sonorant.workers.workers import ClusterLost

logger = logging.getLogger(__name__)

Paths = StrPath | Sequence[StrPath]
_NAME = PurePosixPath("comparison")
_USUAL_RATE = 16000


class Comparison(list[Run]):
    """A run for each system in each condition."""

    def __init__(
        self, runs: Iterable[Run], left_out: Iterable[SonorantError], files: list[Path]
    ) -> None:
        super().__init__(runs)
        self.left_out = list(left_out)  # the inputs that could not be used
        self.files = files  # the table and the page


def compare(
    corpus: Paths,
    output: StrPath | None = None,
    *,
    test: Paths | None = None,
    units: Axis = None,
    features: Axis = None,
    transform: Axis = None,
    acoustic: Axis = None,
    robust: Axis = None,
    language: Axis = None,
    lm: Axis = None,
    noise: Axis = None,
    snr: Axis = None,
    dictionary: StrPath | None = None,
    text: Paths | None = None,
    noises: StrPath | None = None,
    gaussians: int | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    memory: float | None = None,
    cluster: StrPath | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Word errors of every combination, written to `output` (by default `comparison`).

    Args:
        corpus: folders to train on, or a TOML file of these options, which given ones override.
        test: folders to test on. By default, every fifth speaker is held out.
        units, features, transform, acoustic, robust, language: lists of `train`'s choices.
        lm: files of language models or grammars; kinds, which are trained on the transcripts and
            `text`; or "own", the model's trigram.
        noise, snr: what is added to the test speech: "none", "white", recordings or folders of
            them; and at how many decibels below it.
        memory, cluster: as for `train`.

    Finished models and scores are kept in `output`, and a later call does not make them again.
    A run that fails does not stop the others: its `failure` says why.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    paths = path_list(corpus)
    if len(paths) == 1 and Path(paths[0]).suffix.lower() == ".toml":
        plan = read_plan(Path(paths[0]))
        return compare(**plan | given | {"corpus": plan["corpus"]})
    axes = {"units": units, "features": features, "transform": transform, "robust": robust}
    systems = systems_of(axes | {"acoustic": acoustic, "language": language, "lm": lm}, noises)
    for system in systems:
        split_language(system.language, by_rule=dictionary is None)
    conditions = conditions_of(noise, snr)
    check_count(len(systems) * len(conditions))
    for path in filter(None, [dictionary, noises, *path_list(text or ())]):
        check_exists(path)
    folder = Path(_NAME if output is None else output)
    outputs = Outputs(folder, "csv", Corpus())

    left_out: dict[str, SonorantError] = {}  # every training run meets the same ones

    def on_failure(failure: SonorantError) -> None:
        left_out[str(failure)] = failure

    training = _recordings(paths, on_failure)
    if test:
        tested = _recordings(path_list(test), on_failure)
        check_apart(training, tested)
    else:
        training, tested = held_out(training)
    for step in (step for system in systems for step in system.methods.steps):
        step.check_corpora(recording.corpus for recording in training)
    options = dictionary, path_list(text or ()), noises, gaussians, channel
    rate = max(_USUAL_RATE, *(system.methods.front_end().rate for system in systems))
    with open_workers(cluster, jobs, memory) as workers:
        experiment = Experiment(training, tested, folder, *options, workers, rate, on_failure)
        runs = _run_all(experiment, systems, conditions, progress)

    from sonorant.report.comparison import comparison_csv, comparison_page

    runs = with_significance(runs)
    facts = {"trained on": _described(training), "tested on": _described(tested)}
    files = [
        outputs.save(_NAME, ".csv", comparison_csv(runs)),
        outputs.save(_NAME, ".html", comparison_page(runs, facts)),
    ]
    return Comparison(runs, left_out.values(), files)


def _run_all(
    experiment: Experiment,
    systems: list[System],
    conditions: dict[Condition, str],
    progress: Progress,
) -> list[Run]:
    experiment.load_language_models(systems)
    experiment.shared.keep_samples = any(system.methods.needs_samples for system in systems)
    planned = [(system, condition) for system in systems for condition in conditions]
    runs = [Run(system.names, condition) for system, condition in planned]
    progress("Comparing", 0, len(runs))
    for i, ((system, condition), label) in enumerate(zip(planned, labels(runs), strict=True)):
        try:
            runs[i] = experiment.run(system, condition, conditions[condition])
            logger.info("%s; %s: %.2f%% word error", label, condition, runs[i].wer)
        except (ClusterLost, NoRoomError):
            raise
        except Exception as error:  # whatever one method does, the others' results must survive
            logger.debug("%s failed", label, exc_info=True)
            cause = (
                str(error)
                if isinstance(error, SonorantError)
                else f"a fault in Sonorant: {error!r}"
            )
            runs[i] = Run(system.names, condition, failure=cause)
            logger.warning("%s; %s: %s", label, condition, cause)
        progress("Comparing", i + 1, len(runs))
    return runs


def _recordings(
    paths: list[StrPath], on_failure: Callable[[SonorantError], None]
) -> list[Recording]:
    corpus = sound_only(read_corpus(paths))
    if not corpus.recordings:
        raise next(iter(corpus.problems), UsageError("no corpus is named", "Give a folder."))
    for problem in corpus.problems:
        on_failure(problem)
    return corpus.recordings


def _described(recordings: Sequence[Recording]) -> str:
    return f"{len(recordings)} recordings of {len(speakers_of(recordings))} speaker(s)"
