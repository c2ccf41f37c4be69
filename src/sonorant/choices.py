"""Methods are chosen by name, with any settings after colons: `mlp:loss=squares:layers=3`.

A method is a dataclass, and its fields are its settings. A table gives each name's class as
`module:Class`, perhaps with settings of its own, so that only the chosen one is imported.
"""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from sonorant.errors import UsageError
from sonorant.types import StrPath

_SEPARATOR = re.compile(r":(?![\\/])")  # a Windows drive's colon belongs to its path
_TRUTHS = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}


def choose(what: str, spec: str, table: Mapping[str, str], **defaults: Any) -> Any:
    """The method that `spec` names. It takes those `defaults` for which it has a setting."""
    name, *settings = split_spec(spec)
    name = check_name(what, name, table)
    module, attribute, *presets = table[name].split(":")
    return configured(
        f"{what} '{name}'", imported(f"{module}:{attribute}"), presets + settings, **defaults
    )


def configured(what: str, method: Any, settings: Collection[str], **defaults: Any) -> Any:
    """An instance of a dataclass, given settings as `key=value`, or a bare `key` for yes."""
    hints = get_type_hints(method)
    types = {field.name: hints[field.name] for field in dataclasses.fields(method) if field.init}
    values = {key: value for key, value in defaults.items() if key in types and value is not None}
    for setting in settings:
        shown, given, text = (part.strip() for part in setting.partition("="))
        key = shown.lower().replace("-", "_")
        if key not in types:
            known = ", ".join(name.replace("_", "-") for name in types)
            remedy = f"Choose from: {known}." if known else "It has none."
            raise UsageError(f"{what} has no setting '{shown}'", remedy)
        values[key] = _value(f"'{shown}' of {what}", text if given else None, types[key])
    return method(**values)


def check_name(what: str, name: str, known: Collection[str]) -> str:
    """The name as the table has it."""
    if (plain := name.strip().lower()) not in known:
        raise UsageError(f"unknown {what} '{name}'", f"Choose from: {', '.join(known)}.")
    return plain


def check_range(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise UsageError(f"{name} cannot be {value}", f"Give {least} to {most}.")


def check_exists(path: StrPath) -> Path:
    if not Path(path).exists():
        raise UsageError("does not exist", "Check the path.", path=path)
    return Path(path)


def split_spec(spec: str) -> list[str]:
    """The name, and then each setting."""
    return _SEPARATOR.split(spec)


def name_of(spec: str) -> str:
    return spec.partition(":")[0].strip().lower()


def imported(reference: str) -> Any:
    """What a table's `module:name` refers to, within this package."""
    module, attribute = reference.split(":")[:2]
    return getattr(import_module(f"sonorant.{module}"), attribute)


def _value(what: str, text: str | None, kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (option for option in get_args(kind) if option is not NoneType)
    if kind is bool:
        return text is None or _TRUTHS[check_name(f"value for {what}:", text, _TRUTHS)]
    if not text:
        raise UsageError(f"{what} has no value", "Write it as name:setting=value.")
    if get_origin(kind) is Literal:
        options = {str(option): option for option in get_args(kind)}
        return options[check_name(f"value for {what}:", text, options)]
    if kind in (str, Path):
        return kind(text)
    try:
        if math.isfinite(number := kind(text)):
            return number
    except (ValueError, OverflowError):
        pass
    raise UsageError(f"{what} cannot be '{text}'", f"Give a {'whole ' * (kind is int)}number.")
