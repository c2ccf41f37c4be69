"""What one training run on a corpus leaves for the next."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from sonorant.features.normalise import Voice
from sonorant.lexicon.lexicon import Lexicon
from sonorant.training.run import Snapshot
from sonorant.training.training_set import TrainingSet
from sonorant.types import State
from sonorant.workers.workers import Workers

Examples = tuple[TrainingSet, Voice, Voice]


@dataclass
class SharedWork:
    """Holds one reading of the corpus at a time, so runs that can share it should be adjacent."""

    keep_samples: bool = False  # even where this run does not need them
    stages: dict[str, Snapshot] = field(default_factory=dict)
    seconds: float = 0.0  # of processor time that the last run would have taken by itself
    _words: dict[Hashable, tuple[Lexicon, State]] = field(default_factory=dict)
    _key: object = None
    _examples: Examples | None = None
    _reading_seconds: float = 0.0

    def words(
        self, key: Hashable, make: Callable[[], tuple[Lexicon, State]]
    ) -> tuple[Lexicon, State]:
        if key not in self._words:
            self._words[key] = make()
        return self._words[key]

    def examples(self, key: object, workers: Workers, read: Callable[[], Examples]) -> Examples:
        """Those of the last run, if it had this key."""
        if self._examples is None or key != self._key:
            self._examples, self.stages, began = None, {}, workers.clock()
            self._examples, self._key = read(), key
            self._reading_seconds = workers.clock() - began
        self.seconds = self._reading_seconds
        data, voice, fine_voice = self._examples
        return (
            data if data.workers is workers else replace(data, workers=workers),
            voice,
            fine_voice,
        )
