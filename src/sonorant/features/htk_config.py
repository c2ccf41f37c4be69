"""HTK's configuration files, as far as they say how features are computed."""

import re
from collections.abc import Iterator
from dataclasses import fields
from math import isfinite
from pathlib import Path
from typing import Any

from sonorant.decoding.htk import TICKS, sampling_rate
from sonorant.errors import UsageError
from sonorant.features.hcopy import HCopy
from sonorant.files import read_text
from sonorant.types import StrPath

_TYPES: dict[str, Any] = {field.name: field.type for field in fields(HCopy) if field.name != "rate"}
_TYPES |= {"sourcerate": float, "samplerate": int, "sourcekind": str}
_TYPES |= {"savecompressed": bool, "savewithcrc": bool}
# What would change the features, with the values that do not.
_UNSUPPORTED = {"warpfreq": r"1(\.0*)?", "v1compat": "f(alse)?", "highdiff": "f(alse)?"}
_UNSUPPORTED |= dict.fromkeys(("mattranfn", "cmeandir", "varscalefn", "varscaledir"), "")
_TRUTHS = {"t": True, "true": True, "f": False, "false": False}
_SETTING = re.compile(r"(?:\w+\s*:\s*)?(\w+)\s*=\s*(.*)")
_FOR_FEATURES = re.compile(r"(?i)hparm\s*:")
_INCLUDE = re.compile(r"""#\s*+include\s++("[^"\0]++"|[^\s\0]++)\s*+(?:#.*)?""")
_MOST_FILES = 16
_PAIR = re.compile(r"\b(\w++): ++([\w.+-]+)")


def read_config(path: StrPath) -> dict[str, Any]:
    """The fields of `HCopy` that it sets, and `savecompressed` and `savewithcrc`.

    As in HTK, other variables are passed over. Prosodylab-Aligner's YAML is read too.
    """
    # A setting for HTK's module of features wins over a general one.
    lines = sorted(_lines(Path(path), set()), key=lambda row: bool(_FOR_FEATURES.match(row[2])))
    is_yaml, settings = not any("=" in line for *_, line in lines), {}
    for file, number, line in lines:
        match = _SETTING.fullmatch(line)
        if line and not (match or is_yaml):
            cause = f"line {number} sets nothing: {line[:40]!r}"
            raise UsageError(cause, "Write NAME = VALUE, or start it with #.", path=file)
        for shown, given in [match.groups()] if match else _PAIR.findall(line):
            name, text = shown.lower(), given.strip("\"'")
            if name in _UNSUPPORTED and not re.fullmatch(_UNSUPPORTED[name], text.lower()):
                cause = f"line {number}: features are not computed with {shown} here"
                remedy = "Leave out the configuration, and work on HCopy's feature files."
                raise UsageError(cause, remedy, path=file)
            if name in _TYPES:
                if (value := _value(text, _TYPES[name])) is None:
                    remedy = "Give T or F." if _TYPES[name] is bool else "Give a number."
                    cause = f"line {number}: {shown} cannot be {text[:40]!r}"
                    raise UsageError(cause, remedy, path=file)
                settings[name] = value
    # Those of HERest and HVite may name only the kind, and defaults would give other features.
    for name in ("targetkind", "targetrate"):
        if name not in settings:
            remedy = "Give the configuration that HCopy used."
            raise UsageError(f"has no {name.upper()}", remedy, path=path)
    period, source = settings.pop("sourcerate", 0), settings.pop("sourcekind", "WAVEFORM")
    if "samplerate" in settings:
        settings["rate"] = settings.pop("samplerate")
    elif source.upper() in ("WAVEFORM", "ANON") and 1 <= period < TICKS / 1000:
        settings["rate"] = sampling_rate(period)
    return settings


def _lines(path: Path, seen: set[Path]) -> Iterator[tuple[Path, int, str]]:
    """Without comments, and with those of included files."""
    if path.resolve() in seen or len(seen) == _MOST_FILES:
        cause = f"is included twice, or after {_MOST_FILES} other files"
        raise UsageError(cause, "Put the settings in one file.", path=path)
    seen.add(path.resolve())
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if match := _INCLUDE.fullmatch(line.strip()):
            name = Path(match[1].strip("\"'"))  # as in HTK, only a bare name is looked for nearby
            yield from _lines(name if name.parent.parts else path.parent / name, seen)
        else:
            yield path, number, line.partition("#")[0].strip()


def render_config(analysis: HCopy) -> str:
    """All its settings."""
    lines = [f"SOURCERATE = {TICKS / analysis.rate}\n"]
    for field in fields(HCopy):
        if field.name != "rate":
            value = getattr(analysis, field.name)
            lines.append(f"{field.name.upper()} = {'FT'[value] if field.type is bool else value}\n")
    return "".join(lines)


def _value(text: str, kind: type) -> Any:
    if kind is str:
        return text
    if kind is bool:
        return _TRUTHS.get(text.lower())
    try:
        number = float(text)
    except ValueError:
        return None
    return kind(number) if isfinite(number) and kind(number) == number else None
