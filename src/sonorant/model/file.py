"""The model file."""

import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from sonorant.archive import DAMAGE, INDEX, read_archive, write_archive
from sonorant.errors import UsageError
from sonorant.formats.mmf import USUAL_NAME, holds_definitions
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.enhancing import Enhancing
from sonorant.model.model import Model
from sonorant.types import StrPath

_FORMAT = "sonorant model"
# Format 1 lacks some optional parts. Format 3 adds HTK's features and phone labels, and only the
# models that have those claim it, so that older releases still open the others.
FORMAT_VERSION = 3
ENGLISH = "english"
ENGLISH_PATH = Path(__file__).with_name("english.model")
_ENGLISH_CONTRAST = 25.0  # dB between speech and its background, under which it is enhanced
_LARGEST = 1e15  # its square must fit a float

_TRAIN = "Train one with `sonorant train CORPUS --dictionary FILE -o MODEL`."
_IMPORT = "run `sonorant htk import FOLDER --config FILE -o MODEL`, and use that MODEL."


def save_model(model: Model, path: StrPath) -> None:
    write_archive({"format": _FORMAT, "version": format_version(model), **model.state()}, path)


def format_version(model: Model) -> int:
    return 3 if model.front_end.name == "htk" or isinstance(model.lexicon, PhoneLexicon) else 2


def load_model(source: StrPath | Model) -> Model:
    """Read a model file, or the bundled model by its name, `english`."""
    if isinstance(source, Model):
        return source
    if str(source) == ENGLISH and not Path(source).is_file():
        return _english()
    if holds_definitions(Path(source)):
        raise UsageError("this is a model of HTK", f"First {_IMPORT}", path=source)
    try:
        with zipfile.ZipFile(source) as archive:
            if any(name.endswith("final.mdl") for name in archive.namelist()):
                raise UsageError(
                    "this is a model of Montreal Forced Aligner, which Sonorant cannot use",
                    f"{_TRAIN} It takes the same corpus and dictionary, and about a minute.",
                    path=source,
                )
            if any(name.endswith(USUAL_NAME) for name in archive.namelist()):
                raise UsageError(
                    "this holds a model of HTK", f"Unzip it. Then {_IMPORT}", path=source
                )
        state = read_archive(source)
        if state["version"] > FORMAT_VERSION:
            raise UsageError(
                f"the model has format {state['version']}, and this Sonorant reads up to "
                f"{FORMAT_VERSION}",
                "Upgrade Sonorant.",
                path=source,
            )
        if not state["refiner"] and state["front_end"]["name"] != "htk":
            raise ValueError("it has no boundary model")
        _check_numbers({key: part for key, part in state.items() if key != "about"})
        return Model.from_state(state)
    except OSError as error:
        remedy = f"Name a model file, or `{ENGLISH}` for the bundled one. {_TRAIN}"
        raise UsageError(f"cannot read the model: {error.strerror}", remedy, path=source) from None
    except DAMAGE as error:
        cause = f"this is not a Sonorant model, or it is damaged ({error})"
        raise UsageError(cause, f"Copy it again. Or: {_TRAIN}", path=source) from None


def _check_numbers(value: object) -> None:
    """Kernels turn scores into indices, so no number may make one infinite or undefined."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            if not isinstance(part, str):
                _check_numbers(part)
        return
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            raise ValueError("an array does not hold numbers")
        value = float(np.abs(value).max(initial=0)) if value.dtype.kind == "f" else 0
    if isinstance(value, int | float) and not abs(value) <= _LARGEST:
        raise ValueError("a number is out of range")


def is_model(path: Path) -> bool:
    with suppress(OSError, *DAMAGE), zipfile.ZipFile(path) as archive:
        return bool(json.loads(archive.read(INDEX))["format"] == _FORMAT)
    return False


@cache
def _english() -> Model:
    return replace(load_model(ENGLISH_PATH), compensation=Enhancing(_ENGLISH_CONTRAST))
