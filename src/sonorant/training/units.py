"""The units that a model can be made of.

The mixed set follows the eight steps of Laurinčiukaitė (2008). Sets of words and of syllables are
made by the same steps, with other settings.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from sonorant.choices import check_range
from sonorant.errors import SonorantError, UsageError
from sonorant.files import read_text
from sonorant.lexicon.inventory import Inventory
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.syllables import Phones as Unit
from sonorant.lexicon.syllables import is_nucleus, learn_onsets
from sonorant.lexicon.unit_files import departures, read_inventory, read_parts
from sonorant.model.hmms import MOST_LANES
from sonorant.model.model import Model
from sonorant.text.tokens import word_counts
from sonorant.training.method import Method
from sonorant.training.recipe import Plan, Stage
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import TrainingSet, said_tokens
from sonorant.training.tying import MOST_PHONES, MOST_SEGMENTS

logger = logging.getLogger(__name__)

_LARGEST_COUNT = 1_000_000


class UnitSet(NamedTuple):
    inventory: Inventory
    counts: list[tuple[Unit, float]]  # of every candidate and phone, the commonest first


@dataclass(frozen=True)
class UnitsMethod(Method):
    letters: ClassVar[bool] = False  # words are pronounced as they are spelt

    parallel: int = 1  # chains of states side by side in each phone

    @property
    def in_context(self) -> bool:
        """Whether states depend on the neighbouring phones, and are tied by trees."""
        return False

    def check(self) -> None:
        check_range("parallel", self.parallel, 1, MOST_LANES)

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        if (count := len(start.hmms.phones)) > MOST_PHONES:
            cause = f"there are {count} phones or letters, and the limit is {MOST_PHONES}"
            raise SonorantError(cause, "Give a dictionary.")
        return start, data

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        """Phones are trained first, and the last stage's tying makes the units from them."""
        *first, last = earlier

        def run(trainer: Trainer, plan: Plan) -> None:
            self._introduce(trainer)
            last.run(trainer, plan)

        return (*first, replace(last, run=run, settings=last.settings + self._settings()))

    def _introduce(self, trainer: Trainer) -> None:
        trainer.lanes = self.parallel

    def _settings(self) -> str:
        return repr(self)


@dataclass(frozen=True)
class Phones(UnitsMethod):
    """One model for each phone."""


@dataclass(frozen=True)
class Triphones(UnitsMethod):
    @property
    def in_context(self) -> bool:
        return True

    @property
    def may_borrow(self) -> bool:  # type: ignore[override]
        return self.parallel == 1


@dataclass(frozen=True)
class Letters(Triphones):
    letters: ClassVar[bool] = True


@dataclass(frozen=True)
class LongUnits(UnitsMethod):
    """Units of several phones, and the phones themselves for what those leave over."""

    context: bool = False
    count: Literal["training", "lexicon"] = "training"  # each use of a word, or each word once
    least: int = 10  # the count that a unit needs
    most: int | None = None  # units, from the top rank down
    inventory: Path | None = None  # in place of the selection
    lexicon: Path | None = None  # words' units, in place of the rule

    @property
    def in_context(self) -> bool:
        return self.context

    def check(self) -> None:
        super().check()
        check_range("least", self.least, 1, _LARGEST_COUNT)
        check_range("most", self.most, 1, _LARGEST_COUNT)
        self._settings()  # refuses a file that cannot be read

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        words = word_counts(data.tokens)
        if units := (inventory := self.unit_set(words, start.lexicon).inventory).units:
            logger.info("There are %d units besides the phones.", len(units))
        else:
            logger.warning("No unit is selected, so there are only phones. Try a lower 'least'.")
        if self.inventory and (unused := _unused(inventory, words, start.lexicon)):
            message = "%d listed units spell no word of the transcripts, such as '%s'."
            logger.warning(message, len(unused), " ".join(unused[0]))
        return super().prepare(start, data)

    def unit_set(self, words: Mapping[str, int], lexicon: Lexicon) -> UnitSet:
        """From how often each word is said."""
        inventory = self._dividing(lexicon)
        counts: defaultdict[Unit, float] = defaultdict(float)
        for word, (variants, _) in lexicon.pronounce(words).items():
            uses = words[word] if self.count == "training" else 1
            for phones, probability in variants:
                share = uses * probability / sum(variant.probability for variant in variants)
                parts = [part for part in inventory.candidates(phones) if len(part) > 1]
                for item in (*parts, *((phone,) for phone in phones)):
                    counts[item] += share
        ranked = [(item, round(count, 6)) for item, count in counts.items()]
        ranked.sort(key=lambda pair: (-pair[1], pair[0]))
        inventory = replace(inventory, units=self._selected(ranked, lexicon))
        if self.lexicon:
            inventory = self._with_spellings(inventory, self.lexicon, lexicon)
        if sum(map(len, inventory.units)) > MOST_SEGMENTS:
            cause = f"its units have over {MOST_SEGMENTS} phones in all"
            raise UsageError(cause, "Use fewer.", path=self.lexicon or self.inventory)
        return UnitSet(inventory, ranked)

    def _dividing(self, lexicon: Lexicon) -> Inventory:
        """With no units yet, but with the rules that find and replace the candidates."""
        raise NotImplementedError

    def _qualifies(self, unit: Unit, count: float) -> bool:
        return count >= self.least

    def _selected(self, ranked: list[tuple[Unit, float]], lexicon: Lexicon) -> tuple[Unit, ...]:
        if self.inventory:
            return tuple(read_inventory(self.inventory, lexicon))
        units = [unit for unit, count in ranked if len(unit) > 1 and self._qualifies(unit, count)]
        room = sum(segments <= MOST_SEGMENTS for segments in accumulate(map(len, units)))
        return tuple(units[:room][: self.most])

    def _with_spellings(self, inventory: Inventory, path: Path, lexicon: Lexicon) -> Inventory:
        entries, units = read_parts(path, lexicon), dict.fromkeys(inventory.units)
        for number, parts in entries.items():
            for unit in (part for part in parts if len(part) > 1 and part not in units):
                if self.inventory:
                    cause = f"line {number}: the unit '{' '.join(unit)}' is not in the inventory"
                    raise UsageError(cause, "Add it there, or give only one file.", path=path)
                units[unit] = None
        inventory = replace(inventory, units=tuple(units))
        return replace(inventory, spellings=departures(entries, inventory.spell, path))

    def _introduce(self, trainer: Trainer) -> None:
        super()._introduce(trainer)
        model = trainer.model
        tokens = trainer.shards.total(lambda shard: said_tokens(shard.examples))
        inventory = self.unit_set(word_counts(tokens), model.lexicon).inventory
        trainer.model = replace(model, hmms=model.hmms.with_inventory(inventory))

    def _settings(self) -> str:
        return repr((self, [read_text(v) for v in vars(self).values() if isinstance(v, Path)]))


@dataclass(frozen=True)
class Words(LongUnits):
    def _dividing(self, lexicon: Lexicon) -> Inventory:
        return Inventory(whole=True)


@dataclass(frozen=True)
class Syllables(LongUnits):
    syllables: Path | None = None  # corrections
    shapes: str | None = None  # such as CV+CVC: select by these, and not by the count
    rest: Literal["phones", "pseudo"] = "phones"  # what the other syllables are broken into

    def check(self) -> None:
        super().check()
        if self.shapes and not re.fullmatch(r"(C*VC*\+)*C*VC*", self.shapes.upper()):
            remedy = "Give shapes of consonants around one vowel, such as CV+CVC."
            raise UsageError(f"'shapes' cannot be '{self.shapes}'", remedy)

    def _dividing(self, lexicon: Lexicon) -> Inventory:
        if not any(map(is_nucleus, lexicon.phones)):
            raise UsageError(
                "syllables cannot be found, since no phone is a vowel of IPA or ARPAbet",
                "Give a dictionary in one of those, or use other units.",
            )
        onsets = learn_onsets(lexicon.dictionary)
        plain = Inventory(pseudo=self.rest == "pseudo", language=lexicon.language, onsets=onsets)
        if not (path := self.syllables):
            return plain
        corrections = departures(read_parts(path, lexicon), plain.candidates, path)
        return replace(plain, corrections=corrections)

    def _qualifies(self, unit: Unit, count: float) -> bool:
        if not self.shapes:
            return super()._qualifies(unit, count)
        shape = "".join("V" if is_nucleus(phone) else "C" for phone in unit)
        return shape in self.shapes.upper().split("+")


@dataclass(frozen=True)
class ContextSyllables(Syllables):
    context: bool = True
    least: int = 50


@dataclass(frozen=True)
class Mixed(Syllables):
    least: int = 30
    rest: Literal["phones", "pseudo"] = "pseudo"


def _unused(inventory: Inventory, words: Iterable[str], lexicon: Lexicon) -> list[Unit]:
    said = (v.phones for entry in lexicon.pronounce(words).values() for v in entry.pronunciations)
    used = set(chain.from_iterable(map(inventory.spell, said)))
    return [unit for unit in inventory.units if unit not in used]
