"""`--acoustic dtw`: keep the best recordings of each command as its templates."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import ClassVar, NamedTuple

import numpy as np

from sonorant.acoustic.precision import half_rounded
from sonorant.choices import check_range
from sonorant.dsp.runs import overlaps
from sonorant.errors import SonorantError, UsageError
from sonorant.model.alignment import Alignment
from sonorant.model.model import Model
from sonorant.model.template_frames import (
    CONTEXT,
    LEAST_VOICED,
    Sound,
    analyse,
    features,
    is_maskable,
)
from sonorant.model.templates import STEEPEST, Matching, Template, TemplateMatcher, TimeMatching
from sonorant.model.text_graph import TextGraph
from sonorant.pretrained.voice import VoiceDetector
from sonorant.text.tokens import Token
from sonorant.text.unspaced import is_unspaced
from sonorant.training.method import Gaussians
from sonorant.training.recipe import Plan, Stage, context_free
from sonorant.training.seed import FROM_SEED
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import Example, TrainingSet
from sonorant.types import Array, Doubles, Floats

logger = logging.getLogger(__name__)

MOST_WORDS = 1000
_MOST_TEMPLATES = 100  # of one command
_CANDIDATES = 3  # recordings that are weighed for each template
_FEW_FRAMES = 6000  # under a minute of speech is taken to be commands
_FRAMES_A_GAUSSIAN = 100
_REJECT = 0.1
_NAMED = 20


class _Cut(NamedTuple):
    """One saying of one command or word."""

    tokens: tuple[Token, ...]
    edges: Array  # among its frames, which have CONTEXT more at either end
    frames: Floats
    noise: Floats


@dataclass(frozen=True)
class Templates(Gaussians):
    needs_samples: ClassVar[bool] = True
    needs_phones: ClassVar[bool] = False
    least_seconds: ClassVar[float] = 0.0

    matching: Matching = "non-linear"
    connected: bool | None = None  # by default, wherever the matching allows it
    slope: int = 2
    templates: int = 24  # at most, for each command
    reject: float | None = None  # by default _REJECT, where the likeness was fitted
    commands: bool | None = None  # whole recordings, or words; by default as the corpus suggests

    def check(self) -> None:
        check_range("slope", self.slope, 1, STEEPEST)
        check_range("templates", self.templates, 1, _MOST_TEMPLATES)
        check_range("reject", self.reject, 0, 1)
        if self.connected and self.matching != "non-linear":
            cause = "only non-linear matching can find connected words"
            raise UsageError(cause, "Leave out `connected` or `matching`.")

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        words = {token.likeliest for token in data.tokens}
        if len(words) > MOST_WORDS:
            cause = f"templates suit up to {MOST_WORDS} different words, and there are {len(words)}"
            raise SonorantError(cause, "Use `--acoustic gmm`.")
        return start, data

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        chosen = Stage("Choosing templates", self._run, 2, settings=repr(self))
        if earlier[0].name == FROM_SEED[0].name:
            return (*earlier, chosen, Stage("Shrinking the English model", _shrink, 8))
        return (*earlier, chosen)

    def _run(self, trainer: Trainer, plan: Plan) -> None:
        trainer.align(transitions=False)
        model = trainer.model
        commands = _are_commands(trainer) if self.commands is None else self.commands
        cuts: dict[tuple[tuple[str, ...], ...], list[_Cut]] = {}
        for found in trainer.shards.map(partial(_all_cuts, model=model, commands=commands)):
            for cut in found:
                cuts.setdefault(tuple(token.likeliest for token in cut.tokens), []).append(cut)
        if not cuts:
            raise SonorantError("no recording holds a word", "Check the channel and the level.")
        kept = [cut for same in cuts.values() for cut in _best(same, self.templates, model)]
        offsets = np.cumsum([0, *(len(cut.frames) for cut in kept)])
        connected = self.matching == "non-linear" if self.connected is None else self.connected
        matcher = TemplateMatcher(
            tuple(
                Template(cut.tokens, tuple((at + cut.edges).tolist()))
                for cut, at in zip(kept, offsets, strict=False)
            ),
            half_rounded(np.concatenate([cut.frames for cut in kept])),
            np.median([cut.noise for cut in kept], axis=0),
            commands,
            TimeMatching(self.matching, self.slope),
            connected,
            _REJECT * (commands and is_maskable(model)) if self.reject is None else self.reject,
        )
        kind = "commands" if commands else "words"
        texts = [" ".join(token.text for token in same[0].tokens) for same in cuts.values()]
        named = ", ".join(texts[:_NAMED]) + " and more" * (len(texts) > _NAMED)
        logger.info("Kept %d templates of %d %s: %s.", len(kept), len(cuts), kind, named)
        trainer.model = replace(model, matcher=matcher)


def medoids(apart: Doubles, count: int) -> list[int]:
    """Greedily, the `count` items that together lie nearest to all, given their distances."""
    chosen: list[int] = []
    nearest = np.full(len(apart), np.inf)
    for _ in range(min(count, len(apart))):
        totals = np.minimum(apart, nearest).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return chosen


def _best(cuts: list[_Cut], count: int, model: Model) -> list[_Cut]:
    if len(cuts) <= count:
        return cuts
    most = min(len(cuts), _CANDIDATES * max(count, 10))
    cuts = [cuts[i * len(cuts) // most] for i in range(most)]
    frames = [features(c.frames, 0 * c.noise, model)[CONTEXT:-CONTEXT].astype("f8") for c in cuts]
    apart, matching = np.zeros((most, most)), TimeMatching()
    for a, b in combinations(range(most), 2):
        apart[a, b] = apart[b, a] = matching.distance(frames[a], frames[b])
    return [cuts[i] for i in medoids(apart, count)]


def _are_commands(trainer: Trainer) -> bool:
    """Or else sentences, which seldom recur, and are cut into words."""
    counts = trainer.shards.total(
        lambda shard: Counter(tuple(token.likeliest for token in e.tokens) for e in shard.examples)
    )
    recurring = sum(count for said, count in counts.items() if count > 1 or len(said) == 1)
    return 2 * recurring > counts.total() or trainer.frame_count < _FEW_FRAMES


def _all_cuts(shard: Shard, model: Model, *, commands: bool) -> list[_Cut]:
    cuts: list[_Cut] = []
    for number, (example, text) in enumerate(zip(shard.examples, shard.graphs(model), strict=True)):
        found = shard.alignments.get(number)
        times = None if found is None else _token_frames(example, found, text)
        cuts += _cuts(example, times, model, commands=commands)
    return cuts


def _cuts(example: Example, times: Array | None, model: Model, *, commands: bool) -> Iterator[_Cut]:
    """`times` are its tokens' first frames and ends, if it is aligned."""
    samples = example.samples()
    sound = analyse(samples, model)
    said = [i for i, token in enumerate(example.tokens) if token.likeliest]
    tokens = [example.tokens[i] for i in said]
    if not len(sound.spans) or not tokens:
        if not example.is_copy:
            logger.warning("%s: no word stands out, so it gives no template", example.source)
        return
    times = None if times is None else times[said]
    if commands:
        parts = _commands(tokens, times, _spoken_spans(sound, samples, model))
    else:
        parts = [] if times is None else [([t], own) for t, own in zip(tokens, times, strict=True)]
    for own, edges in parts:
        if np.diff(edges).min() > 0:
            yield _cut(own, edges, sound)


def _spoken_spans(sound: Sound, samples: Floats, model: Model) -> Array:
    """Without the knocks and breaths around a command, which would be taken for its words."""
    if len(spans := sound.spans) > 1:
        marks = VoiceDetector().segment(samples, model.front_end.rate)
        voice = np.array([(m.start, m.end) for m in marks]).reshape(-1, 2) / model.front_end.step
        if (voiced := overlaps(spans, voice).clip(0).sum(axis=1) >= LEAST_VOICED).any():
            sound = sound._replace(spans=spans[voiced])
    return sound.loud_spans


def _token_frames(example: Example, alignment: Alignment, text: TextGraph) -> Array:
    """(tokens, 2): each one's first frame, and the one after its last."""
    spoken, frames = text.spoken, np.zeros((len(example.tokens), 2), np.int64)
    for unit, owner in enumerate(alignment.owners.tolist()):
        if owner >= 0:
            own = frames[spoken[owner].token]
            own[:] = own[0] if own[1] else alignment.bounds[unit], alignment.bounds[unit + 1]
    return frames


def _commands(
    tokens: list[Token], times: Array | None, spans: Array
) -> list[tuple[list[Token], Array]]:
    """The tokens and their edges between each two pauses.

    End points say where speech is. The Gaussians, which may be for another language or have
    seen very little, only share it out.
    """
    if len(tokens) == len(spans):
        return [([token], span) for token, span in zip(tokens, spans, strict=True)]
    if times is None:
        letters = np.cumsum([0, *(len("".join(token.likeliest)) for token in tokens)])
        inside = np.concatenate([np.arange(*span) for span in spans])
        edges = inside[letters * (len(inside) - 1) // letters[-1]]
        times = np.column_stack([edges[:-1], edges[1:]])
    homes, parts = overlaps(times, spans).argmax(axis=1), []
    for home in np.unique(homes).tolist():
        own, (first, end) = np.flatnonzero(homes == home), spans[home]
        edges = np.array([first, *times[own[1:], 0], end])
        if np.diff(edges).min() <= 0:
            edges = np.linspace(first, end, len(edges)).astype(np.int64)
        parts.append(([tokens[i] for i in own], edges))
    return parts


def _cut(tokens: list[Token], edges: Array, sound: Sound) -> _Cut:
    """Syllables of a script without spaces are joined again, as the user wrote them."""
    words, kept = tokens[:1], [0]
    for index, token in enumerate(tokens[1:], 1):
        if is_unspaced(token.text) and is_unspaced(words[-1].text):
            last = words.pop()
            words.append(Token(last.text + token.text, (last.likeliest + token.likeliest,)))
        else:
            words.append(token)
            kept.append(index)
    wider = np.arange(edges[0] - CONTEXT, edges[-1] + CONTEXT)
    frames = sound.frames.take(wider, axis=0, mode="clip")
    return _Cut(tuple(words), edges[[*kept, -1]] - wider[0], frames, sound.noise)


def _shrink(trainer: Trainer, plan: Plan) -> None:
    """A few Gaussians of the user's own speech are enough to align it, in a far smaller file."""
    trainer.align()
    trainer.model = replace(trainer.model, first_pass_scorer=None)
    trainer.shards.change(
        lambda shard: setattr(shard, "transforms", [None] * len(shard.transforms))
    )
    trainer.compute_features()
    trainer.tie(context_free(trainer.model.hmms.phones), 0, None)
    trainer.grow(max(trainer.frame_count / _FRAMES_A_GAUSSIAN, len(trainer.model.hmms.stays)))
    # Whether English phones fit a command says nothing of its template.
    trainer.shards.change(lambda shard: setattr(shard, "fits", [True] * len(shard.fits)))
