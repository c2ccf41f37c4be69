"""The methods that the options of `train` name, checked before any work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sonorant.choices import choose
from sonorant.features.front_end import FrontEnd
from sonorant.features.names import FRONT_ENDS
from sonorant.lexicon.lexicon import split_language
from sonorant.training.method import Gaussians, Method
from sonorant.training.methods import ACOUSTIC, ROBUST, TRANSFORMS, UNITS
from sonorant.training.units import UnitsMethod
from sonorant.types import StrPath

_TABLES = {
    "units": ("units", UNITS),
    "features": ("features", FRONT_ENDS),
    "transform": ("transform", TRANSFORMS),
    "robust": ("robustness method", ROBUST),
    "acoustic": ("acoustic model", ACOUSTIC),
}
DEFAULTS = {option: next(iter(table)) for option, (_, table) in _TABLES.items()}


class Methods(NamedTuple):
    names: dict[str, str]  # by option, with their settings
    units: UnitsMethod
    transform: Method
    robust: Method
    acoustic: Gaussians

    @property
    def steps(self) -> tuple[Method, ...]:
        """In the order in which they shape the recipe."""
        return self.units, self.transform, self.robust, self.acoustic

    @property
    def needs_samples(self) -> bool:
        return any(method.needs_samples for method in self.steps)

    @property
    def uses_noises(self) -> bool:
        return any(hasattr(method, "noises") for method in self.steps)

    @property
    def against_borrowing(self) -> list[str]:
        """The options that rule out the bundled model as the start."""
        free = {
            "units": self.units.may_borrow,
            "features": self.names["features"] == DEFAULTS["features"],
            "transform": self.names["transform"] == DEFAULTS["transform"],
            "robust": self.robust.may_borrow,
            "acoustic": self.acoustic.may_borrow and self.acoustic.adapted,
        }
        return [f"--{option} {self.names[option]}" for option, able in free.items() if not able]

    def front_end(self, rate: int | None = None) -> FrontEnd:
        """At `rate`, unless its settings name one."""
        front_end: FrontEnd = choose("features", self.names["features"], FRONT_ENDS, rate=rate)
        return front_end


def choose_methods(
    given: Mapping[str, str | None], noises: StrPath | None, language: str | None
) -> Methods:
    """Options that are not given have their defaults."""
    names = DEFAULTS | {option: name for option, name in given.items() if name is not None}

    def method(option: str) -> Any:
        what, table = _TABLES[option]
        return choose(what, names[option], table, noises=noises and Path(noises))

    methods = Methods(names, *map(method, ("units", "transform", "robust", "acoustic")))
    split_language(language, by_rule=not methods.units.letters)
    front_end = methods.front_end()
    for step in methods.steps:
        step.check()
        step.check_front_end(front_end)
        step.check_acoustic(methods.acoustic)
    return methods
