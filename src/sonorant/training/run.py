"""Run a recipe's stages, and keep their results for an interrupted run or a similar one."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sonorant.archive import DAMAGE, read_archive, write_archive
from sonorant.model.file import FORMAT_VERSION
from sonorant.model.model import Model
from sonorant.text.tokens import words_in
from sonorant.training.recipe import Plan, Stage
from sonorant.training.training_set import Example, TrainingSet
from sonorant.types import Floats, Progress

logger = logging.getLogger(__name__)

_MOST_KEPT = 16  # stages of other runs, the latest


class Snapshot(NamedTuple):
    """All that a stage hands to the next, so a run from it gives what an unbroken one does."""

    model: Model
    transforms: list[Floats | None]  # of the speaker groups
    fits: list[list[bool]]  # of their examples
    seconds: float  # of processor time in the stages so far


def run_stages(
    stages: Sequence[Stage],
    start: Model,
    data: TrainingSet,
    plan: Plan,
    *,
    checkpoint: Path | None,
    finished: dict[str, Snapshot] | None = None,
    progress: Progress,
) -> tuple[Model, TrainingSet, float]:
    """The model, the data with its transforms and fits, and the seconds of processor time.

    `finished` holds the stages that other runs have made, and gains this one's.
    """
    keys = list(_fingerprints(stages, start, data, plan))
    saved = _read_checkpoint(checkpoint) if checkpoint else {}
    known = saved | (finished or {})
    done = max((number for number, key in enumerate(keys, 1) if key in known), default=0)
    now = known[keys[done - 1]] if done else _snapshot(start, data, 0.0)
    if done and keys[done - 1] in saved:
        logger.info("Resuming after the stage '%s'.", stages[done - 1].name)
    data, clock = _restored(data, now), data.workers.clock
    for stage, key in zip(stages[done:], keys[done:], strict=True):
        began = clock()
        model, data = _run(stage, now.model, data, plan, progress)
        now = _snapshot(model, data, now.seconds + clock() - began)
        if finished is not None:
            finished[key] = now
        if checkpoint and key != keys[-1]:
            state = {**now._asdict(), "model": model.state()}
            write_archive({"fingerprint": key, "snapshot": state}, checkpoint, compress=False)
    if finished is not None:
        for key in [key for key in finished if key not in keys][:-_MOST_KEPT]:
            del finished[key]
    return now.model.rounded(), data, now.seconds


def _snapshot(model: Model, data: TrainingSet, seconds: float) -> Snapshot:
    groups = data.groups
    return Snapshot(model, [g.transform for g in groups], [g.fits for g in groups], seconds)


def _restored(data: TrainingSet, snapshot: Snapshot) -> TrainingSet:
    states = zip(data.groups, snapshot.transforms, snapshot.fits, strict=True)
    return data.with_groups(replace(g, transform=own, fits=fits) for g, own, fits in states)


def _read_checkpoint(path: Path) -> dict[str, Snapshot]:
    with suppress(OSError, *DAMAGE):
        saved = read_archive(path)
        snapshot = Snapshot(**saved["snapshot"])
        model = Model.from_state(saved["snapshot"]["model"])
        return {saved["fingerprint"]: snapshot._replace(model=model)}
    return {}


def _run(
    stage: Stage, model: Model, data: TrainingSet, plan: Plan, progress: Progress
) -> tuple[Model, TrainingSet]:
    passes = count(1)

    def tick() -> None:
        progress(stage.name, min(next(passes), stage.passes - 0.5), stage.passes)

    progress(stage.name, 0, stage.passes)
    done = stage.apply(model, data, plan, tick)
    progress(stage.name, stage.passes, stage.passes)
    return done


def _fingerprints(
    stages: Sequence[Stage], start: Model, data: TrainingSet, plan: Plan
) -> Iterator[str]:
    """For each stage, a name that differs when anything that shapes its result does."""
    words = words_in(data.tokens)
    choices = (
        FORMAT_VERSION,
        plan.in_context,
        plan.most_gaussians,
        plan.adapted,
        [sorted(members) for members in plan.classes],
        start.front_end,
        start.hmms.phones,
        sorted(start.lexicon.pronounce(words).items()),
        list(data.map(_digest)),
    )
    digest = hashlib.sha256(repr(choices).encode())
    digest.update(start.hmms.tree.roots.tobytes())
    for stage in stages:
        digest.update(repr((stage.name, stage.settings)).encode())
        yield digest.hexdigest()


def _digest(number: int, examples: list[Example]) -> str:
    digest = hashlib.sha256(repr([[t.readings for t in e.tokens] for e in examples]).encode())
    for example in examples:
        digest.update(example.frames.data)
    return digest.hexdigest()
