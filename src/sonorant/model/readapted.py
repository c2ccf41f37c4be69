"""Adaptation that goes on from its own result, which recognition repays with fewer errors."""

from collections.abc import Sequence

import numpy as np

from sonorant.acoustic.transforms import transformed
from sonorant.model.alignment import joined
from sonorant.model.speech import Match, Speech

_ROUNDS = 3


class ReadaptedSpeech(Speech):
    def adapt(self, matches: Sequence[Match | None]) -> bool:
        """The first transform rests on the blurred first-pass Gaussians. So align again, and then
        share the frames among the sharp ones and estimate the transform, in turn."""
        plain = self.features
        if not super().adapt(matches):
            return False
        again = [match and self.match_exactly(i, match.tokens) for i, match in enumerate(matches)]
        used = {i: match.alignment.speech() for i, match in enumerate(again) if match}
        speech = joined(list(used.values()), [len(plain[i]) for i in used])
        frames = np.concatenate([plain[i] for i in used])
        scored = np.concatenate([self.features[i] for i in used])
        for _ in range(_ROUNDS):
            transform = self._model.speaker_transform(frames, speech, scored)
            if transform is None:
                return True
            scored = transformed(frames, transform)
        assert transform is not None
        self.features, self._extended = [transformed(piece, transform) for piece in plain], []
        return True
