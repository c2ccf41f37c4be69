"""Uncompressed WAV, read straight into arrays.

Most corpora are thousands of short WAV files, for which opening a demuxer is most of the work.
FFmpeg also hides a header that disagrees with the file's length, which is how lost speech shows.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from sonorant.decoding.source import (
    BLOCK_SAMPLES,
    AudioInfo,
    Block,
    Report,
    Source,
    cut_short,
    full_scale,
)

_TYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 24): "<i4", (1, 32): "<i4", (3, 32): "<f4"}
_EXTENSIBLE = 0xFFFE
# Programs that write to a pipe cannot know the length, and give none or about 2 or 4 GB.
_UNKNOWN_SIZES = (0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_MOST_CHUNKS = 64
_TRAILER_BYTES = 1024


def wav_source(file: BinaryIO, report: Report) -> Source | None:
    """None for any other kind of file."""
    if not re.fullmatch(b"RIFF....WAVE", file.read(12), re.DOTALL):
        return None
    layout = b""
    for _ in range(_MOST_CHUNKS):
        header = file.read(8)
        size, start = int.from_bytes(header[4:], "little"), file.tell()
        if header[:4] == b"data" and len(layout) >= 16:
            break
        if header[:4] == b"fmt ":
            layout = file.read(min(size, 26))
        file.seek(start + size + size % 2)
    else:
        return None
    coding, channels, rate, _, stride, bits = struct.unpack_from("<HHIIHH", layout)
    if coding == _EXTENSIBLE:
        coding = int.from_bytes(layout[24:], "little")
    if (coding, bits) not in _TYPES or not rate or not 0 < stride == channels * bits // 8:
        return None
    present = os.fstat(file.fileno()).st_size - start
    if size in _UNKNOWN_SIZES or (present > size + _TRAILER_BYTES and _samples_follow(file, size)):
        size = present
    count = min(size, present) // stride

    def blocks() -> Iterator[Block]:
        if count < size // stride:
            report(cut_short(count / rate, size // stride / rate))
        file.seek(start)
        for at in range(0, count, BLOCK_SAMPLES):
            data = np.frombuffer(file.read(min(BLOCK_SAMPLES, count - at) * stride), np.uint8)
            if bits == 24:
                data = np.pad(data.reshape(-1, 3), ((0, 0), (1, 0)))
            samples = data.view(_TYPES[coding, bits]).reshape(-1, channels)
            yield Block(rate, full_scale(samples.T, report))

    return Source(AudioInfo(rate, channels, count / rate), blocks())


def _samples_follow(file: BinaryIO, size: int) -> bool:
    """Whether a recorder stopped before it brought the header up to date."""
    file.seek(size, os.SEEK_CUR)
    return not re.match(rb"\0?(ID3|[\w ]{4}...[\0-\3])", file.read(9), re.DOTALL)
