"""The quotes and backslashes of HTK's labels, model names and dictionary words."""

import re

_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")


def unescaped(label: str) -> str:
    if "\\" not in label and label[:1] != '"':
        return label
    if len(label) > 2 and label[0] == label[-1] == '"':
        label = label[1:-1]
    plain = _ESCAPE.sub(
        lambda m: bytes([int(m[1], 8)]) if m[1][1:] else m[1], label.encode(errors="replace")
    )
    return plain.decode(errors="replace")
