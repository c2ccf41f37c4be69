"""A comparison's options, from a TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from sonorant.choices import check_name, split_spec
from sonorant.errors import SonorantError, UsageError
from sonorant.files import read_text
from sonorant.tasks.comparison.grid import listed

_PATHS, _PATH_LISTS = ("output", "dictionary", "noises"), ("corpus", "test", "text")
_MAYBE_PATHS = "lm", "noise"
_AXES = "units", "features", "transform", "acoustic", "robust", "language", "snr"
_NUMBERS = "gaussians", "channel", "jobs"
_KEYS = (*_PATH_LISTS, *_PATHS, *_AXES, *_MAYBE_PATHS, *_NUMBERS)


def read_plan(path: Path) -> dict[str, Any]:
    """The keys are the options' names. Paths in it start from its own folder."""
    try:
        table = tomllib.loads(read_text(path))
        plan = {check_name("key", key, _KEYS): value for key, value in table.items()}
        if "corpus" not in plan:
            raise UsageError("names no corpus", 'Add a line such as corpus = "recordings".')
        return {key: _value(key, value, path.parent) for key, value in plan.items()}
    except (ValueError, RecursionError) as error:
        remedy = 'Write lines such as units = ["phone", "syllable"].'
        raise UsageError(f"is not valid TOML: {error}", remedy, path=path) from None
    except SonorantError as error:
        raise UsageError(error.cause, error.remedy, path=path) from None


def _value(key: str, value: Any, folder: Path) -> Any:
    values = value if isinstance(value, list) and key not in _PATHS else [value]
    if key in _NUMBERS:
        if type(value) is not int or value < 1:
            raise UsageError(f"{key} cannot be {value!r}", "Give a whole number, from 1.")
        return value - (key == "channel")  # it is counted as on the command line
    kinds = (str, int, float) if key == "snr" else (str,)
    if not all(type(v) in kinds and v != "" for v in values):
        remedy = "Give a text in quotes" + ("." if key in _PATHS else ", or a list of them.")
        raise UsageError(f"{key} cannot be {value!r}", remedy)
    if key in _PATHS:
        return _placed(value, folder)
    if key in _PATH_LISTS:
        if key == "corpus" and any(name.lower().endswith(".toml") for name in values):
            raise UsageError("names a plan as its corpus", "Give folders of recordings.")
        return [_placed(name, folder) for name in values]
    if key == "snr":
        return value
    specs = [_with_files(spec, folder) for spec in listed(value)]
    if key in _MAYBE_PATHS:
        return [_if_there(spec, folder) for spec in specs]
    return specs


def _placed(name: str, folder: Path) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111 (pathlib raises for an unknown user)


def _if_there(name: str, folder: Path) -> str:
    return str(path) if os.path.exists(path := _placed(name, folder)) else name  # noqa: PTH110


def _with_files(spec: str, folder: Path) -> str:
    """A method's settings may name files too."""
    name, *settings = split_spec(spec)
    for number, (key, _, text) in enumerate(setting.partition("=") for setting in settings):
        if os.path.isfile(path := _placed(text.strip(), folder)):  # noqa: PTH113
            settings[number] = f"{key}={path}"
    return ":".join([name, *settings])
