"""Recordings of commands as templates, and the three ways to lay speech against one."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np

from sonorant.dsp.warping import Warping
from sonorant.model.template_frames import BANDS
from sonorant.text.tokens import Token
from sonorant.types import Array, Doubles, Floats, Ints, State

if TYPE_CHECKING:
    from sonorant.model.transcriber import Transcriber

Matching = Literal["non-linear", "linear", "none"]
STEEPEST = 8
_UNLIMITED = Warping(squared=False, diagonal=2.0)


class Template(NamedTuple):
    tokens: tuple[Token, ...]
    edges: tuple[int, ...]  # among the matcher's frames: where each token starts, and the last ends

    @property
    def frames(self) -> slice:
        return slice(self.edges[0], self.edges[-1])

    @property
    def text(self) -> str:
        return " ".join(token.text for token in self.tokens)


class TimeMatching(NamedTuple):
    kind: Matching = "non-linear"
    slope: int | None = None  # how many times faster or slower the speech may be

    def distance(self, heard: Doubles, template: Doubles, most: float = inf) -> float:
        """The mean between paired frames. Beyond `most` or the slope, it may be infinite."""
        if self.kind != "non-linear":
            ours, theirs = self.path(heard, template).T
            return float(np.linalg.norm(heard[ours] - template[theirs], axis=1).mean())
        steps = len(heard) + len(template)
        warping = _UNLIMITED._replace(slope=self.slope)
        return warping.distance(heard, template, most=most * steps) / steps

    def path(self, heard: Doubles, template: Doubles) -> Ints:
        """(steps, 2) pairs, which hold every frame of both."""
        if self.kind == "non-linear":
            path = _UNLIMITED._replace(slope=self.slope).path(heard, template)
            return path if len(path) else _UNLIMITED.path(heard, template)
        lengths = np.array([len(heard), len(template)])
        steps = np.arange(lengths.max())[:, None]
        if self.kind == "linear":
            steps = steps * lengths // lengths.max()
        pairs: Ints = np.minimum(steps, lengths - 1).astype(np.int32)
        return pairs


@dataclass(frozen=True, eq=False)
class TemplateMatcher:
    name: ClassVar[str] = "dtw"
    has_templates: ClassVar[bool] = True

    templates: tuple[Template, ...]
    frames: Floats  # as in `Sound`
    noise: Floats
    commands: bool  # whole utterances; or else words that were cut out of sentences
    matching: TimeMatching
    connected: bool  # one command may follow another without a pause
    reject: float  # speech that is less likely than this to be a command gives no words

    @property
    def size(self) -> int:
        return self.frames.size

    @property
    def transcriber(self) -> type[Transcriber]:
        from sonorant.model.template_transcriber import TemplateTranscriber

        return TemplateTranscriber

    def state(self) -> State:
        return {
            "templates": [
                {"tokens": [[t.text, t.likeliest] for t in tokens], "edges": edges}
                for tokens, edges in self.templates
            ],
            "frames": self.frames.astype(np.float16),
            "noise": self.noise,
            "commands": self.commands,
            "matching": self.matching._asdict(),
            "connected": self.connected,
            "reject": self.reject,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        frames, noise = (state[key].astype(np.float32) for key in ("frames", "noise"))
        matching = TimeMatching(state["matching"]["kind"], int(state["matching"]["slope"]))
        templates = tuple(
            Template(
                tuple(Token(str(text), (tuple(map(str, said)),)) for text, said in own["tokens"]),
                tuple(map(int, own["edges"])),
            )
            for own in state["templates"]
        )
        if not (
            templates
            and all(_is_whole(template, frames) for template in templates)
            and frames.ndim == 2
            and noise.shape == (BANDS,)
            and np.isfinite(frames).all()
            and np.isfinite(noise).all()
            and 0 <= state["reject"] <= 1
            and matching.kind in get_args(Matching)
            and matching.slope in range(1, STEEPEST + 1)
        ):
            raise ValueError("its templates are inconsistent")
        commands, connected = bool(state["commands"]), bool(state["connected"])
        return cls(templates, frames, noise, commands, matching, connected, float(state["reject"]))


def _is_whole(template: Template, frames: Array) -> bool:
    tokens, edges = template
    rising = np.diff([-1, *edges, len(frames) + 1]).min() > 0
    return bool(rising and len(edges) - 1 == len(tokens) > 0 and all(t.likeliest for t in tokens))
