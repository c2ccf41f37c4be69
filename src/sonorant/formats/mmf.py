"""HTK's text model definitions (The HTK Book, chapter 7), and its lists of models."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sonorant.decoding.htk import MOST_VALUES, Kind
from sonorant.errors import SonorantError
from sonorant.files import read_text, unreadable
from sonorant.text.escapes import unescaped
from sonorant.types import Array, Doubles

MOST_STATES = 64  # that emit, in one model
MOST_MEANS = 100_000_000  # values in all, with shared ones counted at each use
USUAL_NAME = "hmmdefs"
_WILDEST = 1e15

# A keyword or a macro, and the numbers after it.
_TOKEN = re.compile(
    r"""\s*+(?:<\s*+(\w++)\s*+>|(~[oO])|(~\w)\s*+("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|[^\s<~]++))([^<~]*+)"""
)
_BINARY = re.compile(rb"\s*~[a-z][^\0]{0,300}?:[\0-\x08\x0e-\x19]")
_IGNORED = {"NULLD", "POISSOND", "GAMMAD", "RELD", "GEND", "DIAGC", "HMMSETID"}
_RETRAIN = "Train on the same MLF and script with `sonorant train`."
_UNSUPPORTED = {
    key: what
    for what, keys in {
        "full covariances": "FULLC LLTC XFORMC INVDIAGC INVCOVAR LLTCOVAR XFORM ~i ~c ~x",
        "tied mixtures": "TMIX",
        "discrete densities": "DPROB",
        "a transform": "INPUTXFORM PARENTXFORM PROJSIZE ~j ~a ~f ~g",
        "the multi-space densities of HTS": "MSDINFO",
        "a neural network": "BEGINANN BEGINLAYER TARGETSOURCE ~N ~L ~M ~V ~F",
    }.items()
    for key in keys.split()
}


class Mixture(NamedTuple):
    weights: Array
    means: Array
    variances: Array


class Hmm(NamedTuple):
    states: tuple[int, ...]
    transitions: Doubles  # with a first and a last row for the states that do not emit


@dataclass
class HmmSet:
    kind: Kind
    size: int  # of a feature vector
    states: list[Mixture] = field(default_factory=list)
    hmms: dict[str, Hmm] = field(default_factory=dict)


def holds_definitions(path: Path) -> bool:
    """Whether a file starts as HTK's models do, or a folder has them."""
    with suppress(OSError), (path / USUAL_NAME if path.is_dir() else path).open("rb") as file:
        return bool(re.match(rb"\s*~[a-z][\s<]", file.read(100)))
    return False


def read_definitions(paths: Sequence[Path]) -> HmmSet:
    """The files are read in turn, as HTK's -H options are."""
    parser = _Parser()
    for path in paths:
        try:
            with path.open("rb") as file:
                binary = _BINARY.match(file.read(1000))
        except OSError as error:
            raise unreadable(path, error) from error
        if binary:
            remedy = f"Make it text with `HHEd -H {path.name} -w NEW /dev/null LIST`."
            raise SonorantError("is a binary model definition", remedy, path=path)
        parser.read(read_text(path), path)
    if not parser.hmms:
        raise SonorantError("defines no model", "Give hmmdefs too.", path=paths[-1])
    if not parser.kind or not parser.kind.coefficients(parser.size):
        cause = f"names no kind of features that has {parser.size} values"
        raise SonorantError(cause, "Give the file with the ~o macro too.", path=paths[-1])
    return HmmSet(parser.kind, parser.size, parser.states, parser.hmms)


def read_model_list(path: Path, hmms: dict[str, Hmm]) -> dict[str, Hmm]:
    """The listed models. A second name on a line is the model that stands for the first."""
    names: dict[str, str] = {}
    listed = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split():
            logical, physical = unescaped(fields[0]), unescaped(fields[-1])
            names[logical] = physical = names.get(physical, physical)
            if len(fields) > 2 or physical not in hmms:
                cause = f"line {number}: there is no model {line.strip()[:40]!r}"
                raise SonorantError(cause, "Give the list that goes with these models.", path=path)
            listed[logical] = hmms[physical]
    if not listed:
        raise SonorantError("lists no models", "Give a name on each line.", path=path)
    return listed


def render_definitions(models: HmmSet) -> Iterator[str]:
    """Every state is a macro, so the ties stay."""
    size = models.size
    yield f"~o\n<STREAMINFO> 1 {size}\n<VECSIZE> {size}<NULLD><{models.kind}><DIAGC>\n"
    for number, (weights, means, variances) in enumerate(models.states):
        yield f'~s "state{number}"\n<NUMMIXES> {len(weights)}\n'
        constants = np.log(2 * np.pi * variances.astype(float)).sum(axis=1)
        for index, weight in enumerate(weights):
            yield f"<MIXTURE> {index + 1} {weight:.8e}\n<MEAN> {size}\n{_row(means[index])}"
            yield f"<VARIANCE> {size}\n{_row(variances[index])}<GCONST> {constants[index]:.8e}\n"
    for name, (states, transitions) in models.hmms.items():
        quoted = re.sub(r'["\\]', r"\\\g<0>", name)
        yield f'~h "{quoted}"\n<BEGINHMM>\n<NUMSTATES> {len(transitions)}\n'
        yield from (f'<STATE> {i}\n~s "state{state}"\n' for i, state in enumerate(states, 2))
        yield f"<TRANSP> {len(transitions)}\n{''.join(map(_row, transitions))}<ENDHMM>\n"


def _row(values: Array) -> str:
    return " %.8e" * len(values) % tuple(values.tolist()) + "\n"


class _Parser:
    """Recursive descent, with one token in hand: its key, its name if a macro, and its numbers."""

    def __init__(self) -> None:
        self.kind: Kind | None = None
        self.size = 0
        self.states: list[Mixture] = []
        self.hmms: dict[str, Hmm] = {}
        self._macros: dict[tuple[str, str], Any] = {}
        self._mean_count = 0

    def read(self, text: str, path: Path) -> None:
        self._text, self._path, self._end = text.rstrip(), path, 0
        self._advance()
        parts: dict[str, Callable[[], Any]] = {
            "~s": self._state,
            "~m": self._gaussian,
            "~u": self._mean,
            "~v": self._variance,
            "~t": self._transitions,
            "~w": self._stream_weights,
            "~d": lambda: self._take("DURATION"),
        }
        while key := self._key:
            name = self._name
            if key == "BEGINHMM":  # a file of one model may leave its name to the file's
                key, name = "~h", path.name
            elif key in ("~o", "~h", "~r", "~b", *parts):
                self._take(key, 0)
            else:
                raise self._unexpected("a macro")
            if (key == "~h" and name in self.hmms) or (key, name) in self._macros:
                raise self._error(f"{key} {name[:40]!r} is defined twice", "Give each file once.")
            if key == "~o":
                self._options()
            elif key == "~h":
                self.hmms[name] = self._hmm()
            elif key in parts:
                self._macros[key, name] = parts[key]()
            else:  # classes of Gaussians, for HTK's own adaptation
                while self._key and self._key[0] != "~":
                    self._advance()

    def _options(self) -> None:
        while True:
            if self._key == "VECSIZE":
                self._set_size(self._take("VECSIZE", 1)[0])
            elif self._key == "STREAMINFO":
                if len(self._numbers.split()) > 2:
                    raise self._error("models of several streams cannot be imported", _RETRAIN)
                self._set_size(self._take("STREAMINFO", 2)[1])
            elif kind := Kind.parse(self._key):
                if (kind := kind.without("CK")) != (self.kind or kind):
                    raise self._error(f"the features are {kind} here, and {self.kind} before")
                self.kind = kind
                self._take(self._key, 0)
            elif self._key in _IGNORED:
                self._advance()
            else:
                return

    def _hmm(self) -> Hmm:
        self._take("BEGINHMM", 0)
        self._options()
        count, states = self._take("NUMSTATES", 1)[0], {}
        if count not in range(3, MOST_STATES + 3):
            raise self._error(f"a model has {count:g} states", f"Give 3 to {MOST_STATES + 2}.")
        self._options()
        while self._key == "STATE":
            number = self._take("STATE", 1)[0]
            states[number] = self._shared("~s", self._state)
        transitions = self._shared("~t", self._transitions)
        if sorted(states) != list(range(2, int(count))) or len(transitions) != count:
            raise self._error(f"the states or transitions are not those of {count:g} states")
        self._pass_duration()
        self._take("ENDHMM", 0)
        return Hmm(tuple(states[number] for number in sorted(states)), transitions)

    def _state(self) -> int:
        if self._key == "NUMMIXES":
            self._take("NUMMIXES", 1)
        if self._key in ("SWEIGHTS", "~w"):
            self._shared("~w", self._stream_weights)
        if self._key == "STREAM":
            self._take("STREAM", 1)
        parts = [] if self._key == "MIXTURE" else [(1.0, *self._shared("~m", self._gaussian))]
        while self._key == "MIXTURE":
            weight = self._take("MIXTURE", 2)[1]
            parts.append((weight, *self._shared("~m", self._gaussian)))
        self._pass_duration()
        if not (parts := [part for part in parts if part[0] > 1 / _WILDEST]):
            raise self._error("a state has no Gaussian with any weight")
        self._mean_count += len(parts) * self.size
        if self._mean_count > MOST_MEANS:
            raise self._error(f"the means hold over {MOST_MEANS:,} values", _RETRAIN)
        self.states.append(Mixture(*(np.array(c, np.float32) for c in zip(*parts, strict=True))))
        return len(self.states) - 1

    def _gaussian(self) -> tuple[Doubles, Doubles]:
        if self._key == "RCLASS":
            self._advance()
        pair = self._shared("~u", self._mean), self._shared("~v", self._variance)
        if self._key == "GCONST":
            self._take("GCONST", 1)
        return pair

    def _mean(self) -> Doubles:
        return self._vector("MEAN")

    def _variance(self) -> Doubles:
        values = self._vector("VARIANCE")
        if values.min() < 1 / _WILDEST:
            raise self._error("a variance is not above zero", "Train with a variance floor.")
        return values

    def _vector(self, key: str) -> Doubles:
        values = self._take(key)
        if len(values) < 2 or values[0] != len(values) - 1:
            raise self._error(f"<{key}> has {max(len(values) - 1, 0)} values, unlike its count")
        self._set_size(values[0])
        return values[1:]

    def _transitions(self) -> Doubles:
        values = self._take("TRANSP")
        side = round(len(values[1:]) ** 0.5)
        if not side or values[0] != side or side * side != len(values) - 1:
            raise self._error("<TRANSP> is no square of its size")
        matrix = values[1:].reshape(side, side)
        if matrix.min() < 0 or np.any(np.abs(matrix[:-1].sum(axis=1) - 1) > 0.02):
            raise self._error("a row of <TRANSP> does not sum to 1")
        return matrix

    def _stream_weights(self) -> None:
        if self._take("SWEIGHTS").tolist() != [1, 1]:
            raise self._error("weighted streams cannot be imported", _RETRAIN)

    def _pass_duration(self) -> None:
        """HTK's own tools do not use it either."""
        is_shared = self._key == "~d" and (self._key, self._name) in self._macros
        if is_shared or self._key == "DURATION":
            self._advance()

    def _set_size(self, size: float) -> None:
        if size != (self.size or size) or not 0 < size <= MOST_VALUES or size % 1:
            raise self._error(f"a vector has {size:g} values, and the features {self.size}")
        self.size = int(size)

    def _shared(self, macro: str, parse: Callable[[], Any]) -> Any:
        if self._key != macro:
            return parse()
        if (key := (macro, self._name)) not in self._macros:
            cause = f"{macro} {self._name[:40]!r} is not defined"
            raise self._error(cause, "Give the file that defines it first.")
        self._take(macro, 0)
        return self._macros[key]

    def _take(self, key: str, count: int | None = None) -> Doubles:
        if self._key != key:
            raise self._unexpected(f"<{key}>")
        try:
            numbers = np.array(self._numbers.split(), np.float64)
        except ValueError:
            numbers = np.array([np.nan])
        if count not in (None, len(numbers)) or not np.all(np.abs(numbers) < _WILDEST):
            raise self._error(f"{self._numbers.strip()[:40]!r} cannot follow {key}")
        self._advance()
        return numbers

    def _advance(self) -> None:
        self._start = self._end
        if match := _TOKEN.match(self._text, self._end):
            self._key = (match[1] or "").upper() or (match[2] or "").lower() or match[3]
            self._name = unescaped(match[4].strip("'")) if match[4] else ""
            self._numbers, self._end = match[5], match.end()
        elif self._end < len(self._text):
            cause = f"{self._text[self._end : self._end + 40].strip()!r} is no keyword or macro"
            raise self._error(cause, "Give hmmdefs and macros. A list of models is --tied-list.")
        else:
            self._key = self._name = self._numbers = ""

    def _unexpected(self, wanted: str) -> SonorantError:
        if what := _UNSUPPORTED.get(self._key):
            return self._error(f"models with {what} cannot be imported", _RETRAIN)
        return self._error(f"{self._key[:40] or 'the file ends'} where {wanted} should be")

    def _error(self, cause: str, remedy: str = "Check that HTK reads the file.") -> SonorantError:
        line = self._text.count("\n", 0, self._start) + 1
        return SonorantError(f"near line {line}: {cause}", remedy, path=self._path)
