"""Uncompressed WAV, read straight into arrays.

Most corpora are thousands of short WAV files, for which opening a demuxer is most of the work.
FFmpeg also hides a header that disagrees with the file's length, which is how lost speech shows.
"""

import os
import re
import struct
from collections.abc import Iterator
from functools import cache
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
from sonorant.errors import SonorantError
from sonorant.types import Array

_PCM, _FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
# Codings and block sizes that FFmpeg decodes as noise. It writes AMR under NMS's number.
_G721, _NMS, _NMS_BLOCKS = 0x40, 0x38, (42, 62, 82)
_TYPES = {(_PCM, 8): "u1", (_PCM, 16): "i2", (_PCM, 24): "i4", (_PCM, 32): "i4"}
_TYPES |= {(_FLOAT, 32): "f4", (_FLOAT, 64): "f8", (_A_LAW, 8): "u1", (_MU_LAW, 8): "u1"}
# Programs that write to a pipe cannot know the length, and give none or about 2 or 4 GB.
_UNKNOWN_SIZES, _ABOUT = (2**31, 2**32), 2**16
_MOST_CHUNKS = 64
_TRAILER_BYTES = 1024


def wav_source(file: BinaryIO, report: Report, skip: int = 0) -> Source | None:
    """Also RF64, for over 4 GB, and the big-endian RIFX. None for any other kind of file."""
    if not (form := re.fullmatch(b"(RIFF|RIFX|RF64|BW64)....WAVE", file.read(12), re.DOTALL)):
        return None
    order = ">" if form[1] == b"RIFX" else "<"
    layout, size = _find_samples(file, order)
    if len(layout) < 16:
        return None
    coding, channels, rate, byte_rate, stride, bits = struct.unpack_from(f"{order}HHIIHH", layout)
    if coding == _EXTENSIBLE and len(layout) == 28:
        coding = struct.unpack_from(f"{order}I", layout, 24)[0]
    start = file.tell()
    present = os.fstat(file.fileno()).st_size - start
    unknown = size > present and any(abs(size - about) < _ABOUT for about in _UNKNOWN_SIZES)
    if not size or unknown or (present > size + _TRAILER_BYTES and _samples_follow(file, size)):
        size = present
    if (coding, bits, stride) == (_PCM, 24, 4 * channels):
        cause = "has 24-bit samples in 32-bit slots, and does not say how they lie there"
        raise SonorantError(cause, "Export it again as 16, 24 or 32 bits.", path=file.name)
    if coding == _G721 or (coding == _NMS and stride in _NMS_BLOCKS):
        cause = f"holds {'G.721' if coding == _G721 else 'NMS'} ADPCM, which is not read"
        raise SonorantError(cause, "Convert it with `sndfile-convert -pcm16`.", path=file.name)
    plain = (coding, bits) in _TYPES and rate and 0 < stride == channels * bits // 8
    if (byte_rate := rate * stride if plain else byte_rate) and present + stride <= size:
        report(cut_short(present / byte_rate, size / byte_rate))
    if not plain:
        return None
    count = min(size, present) // stride
    skip = min(skip, count)

    def blocks() -> Iterator[Block]:
        file.seek(start + skip * stride)
        for at in range(skip, count, BLOCK_SAMPLES):
            data = np.frombuffer(file.read(min(BLOCK_SAMPLES, count - at) * stride), np.uint8)
            if bits == 24:
                data = np.pad(data.reshape(-1, 3), ((0, 0), (1, 0) if order == "<" else (0, 1)))
            samples = data.view(order + _TYPES[coding, bits]).reshape(-1, channels)
            if coding in (_A_LAW, _MU_LAW):
                samples = _expansions(coding)[samples]
            yield Block(rate, full_scale(samples.T, report))

    return Source(AudioInfo(rate, channels, count / rate), blocks(), skip)


def _find_samples(file: BinaryIO, order: str) -> tuple[bytes, int]:
    """Go to the first sample. Returns the chunk that describes them, and their size in bytes."""
    layout, long_size = b"", None
    for _ in range(_MOST_CHUNKS):
        if len(header := file.read(8)) < 8:
            break
        (name, size), start = struct.unpack(f"{order}4sI", header), file.tell()
        if name == b"data":
            return layout, size if long_size is None else long_size
        if name == b"fmt ":
            layout = file.read(min(size, 28))
        elif name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        file.seek(start + size + size % 2)
    return b"", 0


@cache
def _expansions(coding: int) -> Array:
    """The 16-bit sample for each byte of telephone speech (ITU-T G.711)."""
    codes = np.arange(256) ^ (0x55 if coding == _A_LAW else 0xFF)
    segment, step = codes >> 4 & 7, codes & 15
    if coding == _A_LAW:
        level = -((16 * step + 8 + 256 * (segment > 0)) << np.maximum(segment - 1, 0))
    else:
        level = ((8 * step + 132) << segment) - 132
    samples: Array = np.where(codes & 128, -level, level).astype(np.int16)
    return samples


def _samples_follow(file: BinaryIO, size: int) -> bool:
    """Whether a recorder stopped before it brought the header up to date."""
    file.seek(size, os.SEEK_CUR)
    return not re.match(rb"\0?(ID3|[\w ]{4}...[\0-\3])", file.read(9), re.DOTALL)
