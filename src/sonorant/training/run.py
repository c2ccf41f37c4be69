"""Run a recipe's stages, and keep a checkpoint from which an interrupted run goes on."""

import hashlib
import logging
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from sonorant.model.archive import read_archive, write_archive
from sonorant.model.file import DAMAGE, FORMAT_VERSION
from sonorant.model.model import Model
from sonorant.training.recipe import Plan, Stage
from sonorant.training.shard import SpeakerGroup
from sonorant.training.trainer import Trainer
from sonorant.types import Progress

logger = logging.getLogger(__name__)


def run_stages(
    stages: Sequence[Stage],
    start: Model,
    groups: Sequence[SpeakerGroup],
    plan: Plan,
    *,
    checkpoint: Path | None,
    jobs: int | None,
    progress: Progress,
) -> Model:
    """A stage depends only on the model and the speakers' transforms, which the checkpoint holds,
    so a resumed run gives the same model as an unbroken one."""
    fingerprint = _fingerprint(stages, start, groups, plan)
    model, finished = start, 0
    if checkpoint:
        with suppress(OSError, *DAMAGE), zipfile.ZipFile(checkpoint) as archive:
            saved = read_archive(archive)
            if saved["fingerprint"] == fingerprint:
                model, finished = Model.from_state(saved["model"]), saved["finished"]
                for group, transform in zip(groups, saved["transforms"], strict=True):
                    group.transform = transform
                logger.info("Resuming after the stage '%s'.", stages[finished - 1].name)
    for number, stage in enumerate(stages[finished:], finished + 1):
        model = _run(stage, model, groups, plan, jobs, progress)
        if checkpoint and number < len(stages):
            state = {
                "fingerprint": fingerprint,
                "finished": number,
                "model": model.state(),
                "transforms": [group.transform for group in groups],
            }
            write_archive(state, checkpoint, compress=False)
    first = model.first_pass_scorer
    return replace(
        model, scorer=model.scorer.rounded(), first_pass_scorer=first and first.rounded()
    )


def _run(
    stage: Stage,
    model: Model,
    groups: Sequence[SpeakerGroup],
    plan: Plan,
    jobs: int | None,
    progress: Progress,
) -> Model:
    passes = count(1)

    def tick() -> None:
        progress(stage.name, min(next(passes), stage.passes - 0.5), stage.passes)

    progress(stage.name, 0, stage.passes)
    trainer = Trainer(model, groups, stage.choose(groups), jobs=jobs, tick=tick)
    stage.run(trainer, plan)
    progress(stage.name, stage.passes, stage.passes)
    return trainer.model


def _fingerprint(
    stages: Sequence[Stage], start: Model, groups: Sequence[SpeakerGroup], plan: Plan
) -> str:
    """Differs when anything that shapes the model does."""
    words = {w for g in groups for e in g.examples for t in e.tokens for r in t.readings for w in r}
    choices = (
        FORMAT_VERSION,
        [stage.name for stage in stages],
        plan.in_context,
        plan.most_gaussians,
        [sorted(members) for members in plan.classes],
        start.hmms.phones,
        sorted(start.lexicon.pronounce(words).items()),
        [[[t.readings for t in example.tokens] for example in g.examples] for g in groups],
    )
    digest = hashlib.sha256(repr(choices).encode())
    for group in groups:
        for example in group.examples:
            digest.update(example.frames.data)
    return digest.hexdigest()
