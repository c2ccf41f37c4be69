"""A trained model: all that is needed to align and to recognise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sonorant.acoustic.acoustic_model import ACOUSTIC_MODELS, AcousticModel, Observed
from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.transforms import fmllr
from sonorant.archive import DAMAGE
from sonorant.choices import imported
from sonorant.errors import UsageError
from sonorant.features.front_end import FrontEnd
from sonorant.features.names import FRONT_ENDS
from sonorant.features.normalise import Voice, measure_voice
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.boundaries import Refiner
from sonorant.model.channels import Channel, nearest_channel
from sonorant.model.compensation import COMPENSATIONS, Compensation
from sonorant.model.hmms import NOISE, PAUSE, Hmms
from sonorant.model.matcher import MATCHERS, WordMatcher
from sonorant.model.pauses import Pauses
from sonorant.model.text_graph import TextGraph, Tolerance, text_graph
from sonorant.ngram.model import NgramModel
from sonorant.text.tokens import Token
from sonorant.types import Floats, State

_MOST_ADAPTATION_FRAMES = 8000  # more do not improve one transform
_FEWEST_ADAPTATION_FRAMES = 100


@dataclass(frozen=True, eq=False)
class Model:
    front_end: FrontEnd
    voice: Voice  # of the typical speaker
    projection: Floats  # from a window of normalised frames to features
    hmms: Hmms
    scorer: Gmm
    # Set when `scorer` expects features adapted to their speaker: it scores them before that.
    first_pass_scorer: Gmm | None
    lexicon: Lexicon
    pauses: Pauses
    refiner: Refiner | None = None  # None in training, and for HTK's feature files
    stored_language_model: State | None = None  # unpacked on use: aligning never needs it
    about: State = field(default_factory=dict)
    acoustic: AcousticModel | None = None  # scores the last pass, in place of `scorer`
    matcher: WordMatcher | None = None  # finds the words, in place of the decoder
    compensation: Compensation | None = None
    word_cost: float = 0.0  # in recognition: slow speech would be heard as too many words
    channels: tuple[Channel, ...] = ()  # if it has parts of its own for each corpus

    @cached_property
    def language_model(self) -> NgramModel | None:
        stored = self.stored_language_model
        try:
            return NgramModel.from_state(stored) if stored else None
        except DAMAGE as error:
            cause = f"the model's language model is damaged ({error})"
            raise UsageError(cause, "Copy the model again, or give --lm.") from None

    @property
    def unadapted_scorer(self) -> Gmm:
        return self.first_pass_scorer or self.scorer

    @property
    def has_templates(self) -> bool:
        return self.matcher is not None and self.matcher.has_templates

    @cached_property
    def channel_models(self) -> list["Model"]:
        parts = "projection", "hmms", "scorer", "first_pass_scorer"
        return [
            replace(self, channels=(), **{p: getattr(c, p) for p in parts}) for c in self.channels
        ]

    def for_channel(self, pieces: Sequence[Floats]) -> "Model":
        """The model of the corpus that one speaker's samples sound like, or else this one."""
        if not self.channels:
            return self
        voice = measure_voice([self.front_end(samples) for samples in pieces])
        nearest = nearest_channel(self.channels, voice)
        return self if nearest is None else self.channel_models[nearest]

    def renamed(self, likes: Mapping[str, str], lexicon: Lexicon) -> "Model":
        """A model for another lexicon's phones, each of which sounds like a known one."""
        order = [PAUSE, NOISE, *(self.hmms.unit_ids[known] for known in likes.values())]
        refiner = self.refiner and self.refiner.renamed(order)
        hmms = self.hmms.renamed(tuple(likes), order)
        channels = tuple(
            c._replace(hmms=c.hmms.renamed(tuple(likes), order)) for c in self.channels
        )
        return replace(self, hmms=hmms, refiner=refiner, lexicon=lexicon, channels=channels)

    def rounded(self) -> "Model":
        first = self.first_pass_scorer
        return replace(
            self, scorer=self.scorer.rounded(), first_pass_scorer=first and first.rounded()
        )

    def text_graph(self, tokens: Sequence[Token], tolerance: Tolerance | None = None) -> TextGraph:
        return text_graph(tokens, self.lexicon, self.hmms, self.pauses, tolerance)

    def speaker_transform(
        self, features: Floats, speech: Occupancy, scored: Floats | None = None
    ) -> Floats | None:
        """The affine transform that adapts one speaker's features, if there is enough speech.

        `scored` are the same frames under an earlier transform, if the speaker has one.
        """
        if len(speech.frames) < _FEWEST_ADAPTATION_FRAMES:
            return None
        speech = speech.select(slice(None, None, -(-len(speech.frames) // _MOST_ADAPTATION_FRAMES)))
        if scored is None:
            gaussians = self.unadapted_scorer.share(features, speech)
        else:
            gaussians = self.scorer.share(scored, speech)
        return fmllr(self.scorer, features, gaussians)

    def state(self) -> State:
        first = self.first_pass_scorer
        return {
            "about": self.about,
            "front_end": {"name": self.front_end.name, "options": self.front_end.state()},
            "voice": self.voice._asdict(),
            "projection": self.projection,
            "hmms": self.hmms.state(),
            "scorer": {"name": self.scorer.name, **self.scorer.state()},
            "first_pass_scorer": first and first.state(),
            "lexicon": self.lexicon.state(),
            "pauses": self.pauses.state(),
            "refiner": self.refiner and self.refiner.state(),
            "language_model": self.stored_language_model,
            "acoustic": _stored(self.acoustic),
            "matcher": _stored(self.matcher),
            "compensation": _stored(self.compensation),
            "word_cost": self.word_cost,
            "channels": [channel.state() for channel in self.channels],
        }

    @classmethod
    def from_state(cls, state: State) -> "Model":
        first = state["first_pass_scorer"]
        model = cls(
            imported(FRONT_ENDS[state["front_end"]["name"]])(**state["front_end"]["options"]),
            Voice.from_state(state["voice"]),
            state["projection"].astype(np.float32, order="C"),
            Hmms.from_state(state["hmms"]),
            Gmm.from_state(state["scorer"]),
            first and Gmm.from_state(first),
            (PhoneLexicon if state["lexicon"].get("phonetic") else Lexicon).from_state(
                state["lexicon"]
            ),
            Pauses.from_state(state["pauses"]),
            Refiner.from_state(state["refiner"]) if state.get("refiner") else None,
            state.get("language_model"),
            state["about"],
            _restored(state.get("acoustic"), ACOUSTIC_MODELS),
            _restored(state.get("matcher"), MATCHERS),
            _restored(state.get("compensation"), COMPENSATIONS),
            float(state.get("word_cost", 0.0)),
            tuple(map(Channel.from_state, state.get("channels", ()))),
        )
        if not all(own._is_consistent() for own in (model, *model.channel_models)):
            raise ValueError("its parts do not fit each other")
        if model.acoustic:  # it raises if it is for other features
            sizes = len(model.voice.mean), model.projection.shape[1]
            rows = (np.zeros((1, size), np.float32) for size in sizes)
            model.acoustic.observe(Observed(np.zeros(1, np.float32), *rows))
        return model

    def _is_consistent(self) -> bool:
        scorer, first, size = self.scorer, self.unadapted_scorer, self.front_end.frame_size
        return (
            len(self.hmms.stays) == scorer.state_count == (self.acoustic or scorer).state_count
            and (self.hmms.stays.ndim, self.projection.ndim) == (1, 2)
            and self.voice.mean.shape == self.voice.variance.shape == (size,)
            and len(self.projection) % (2 * size) == size  # a window of an odd number of frames
            and np.array_equal(first.offsets, scorer.offsets)
            and self.projection.shape[1] == scorer.means.shape[1] == first.means.shape[1]
            and (not self.refiner or len(self.refiner.first_states) == len(self.hmms.sizes))
            and set(self.lexicon.phones) <= set(self.hmms.phones)
            and all(len(c.centre) == 2 * len(self.voice.mean) - 1 for c in self.channels)
        )


def _stored(part: AcousticModel | WordMatcher | Compensation | None) -> State | None:
    return None if part is None else {"name": part.name, "state": part.state()}


def _restored(stored: State | None, table: Mapping[str, str]) -> Any:
    return stored and imported(table[stored["name"]]).from_state(stored["state"])
