"""HTK's configuration files, as far as they say how features are computed."""

import re
from dataclasses import fields
from math import isfinite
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
_PAIR = re.compile(r"\b(\w++): ++([\w.+-]+)")


def read_config(path: StrPath) -> dict[str, Any]:
    """The fields of `HCopy` that it sets, and `savecompressed` and `savewithcrc`.

    As in HTK, other variables are passed over. Prosodylab-Aligner's YAML is read too.
    """
    lines = [line.partition("#")[0].strip() for line in read_text(path).split("\n")]
    is_yaml, settings = not any("=" in line for line in lines), {}
    for number, line in enumerate(lines, 1):
        match = _SETTING.fullmatch(line)
        if line and not (match or is_yaml):
            cause = f"line {number} sets nothing: {line[:40]!r}"
            raise UsageError(cause, "Write NAME = VALUE, or start it with #.", path=path)
        for shown, given in [match.groups()] if match else _PAIR.findall(line):
            name, text = shown.lower(), given.strip("\"'")
            if name in _UNSUPPORTED and not re.fullmatch(_UNSUPPORTED[name], text.lower()):
                cause = f"line {number}: features are not computed with {shown} here"
                remedy = "Leave out the configuration, and work on HCopy's feature files."
                raise UsageError(cause, remedy, path=path)
            if name in _TYPES:
                if (value := _value(text, _TYPES[name])) is None:
                    remedy = "Give T or F." if _TYPES[name] is bool else "Give a number."
                    cause = f"line {number}: {shown} cannot be {text[:40]!r}"
                    raise UsageError(cause, remedy, path=path)
                settings[name] = value
    if "targetkind" not in settings:
        raise UsageError("has no TARGETKIND", "Give the configuration that HCopy used.", path=path)
    period, source = settings.pop("sourcerate", 0), settings.pop("sourcekind", "WAVEFORM")
    if "samplerate" in settings:
        settings["rate"] = settings.pop("samplerate")
    elif source.upper() in ("WAVEFORM", "ANON") and 1 <= period < TICKS / 1000:
        settings["rate"] = sampling_rate(period)
    return settings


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
