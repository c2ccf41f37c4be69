"""HTK's parameter files: a header of 12 bytes, and then feature vectors or samples."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from sonorant.decoding.source import BLOCK_SAMPLES, AudioInfo, Block, Report, Source, full_scale
from sonorant.errors import SonorantError
from sonorant.files import unreadable
from sonorant.types import Array, Floats

TICKS = 10_000_000  # in a second
MOST_VALUES = 8191  # in a vector: its size in bytes is a signed short

# In the order of their codes, and of their bits above the code's six.
_BASES = "WAVEFORM LPC LPREFC LPCEPSTRA LPDELCEP IREFC MFCC FBANK MELSPEC USER DISCRETE PLP".split()  # noqa: SIM905
_QUALIFIERS = "ENDACZK0VT"
_BASE_BITS = 6
_SHORTS = "WAVEFORM", "IREFC", "DISCRETE"
_HEADER, _HEADER_BYTES = "iiHH", 12
_SCALE_ROWS = 4  # that the two vectors of floats take up in a compressed file
_FULL_SCALE = 32767
_CHECK_MODULUS = 36897
_WILDEST = 1e15  # its square must fit a float


@dataclass(frozen=True)
class Kind:
    """What a vector holds, such as MFCC_D_A_0: coefficients, C0, energy, and their slopes."""

    base: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> Self | None:
        base, *qualifiers = text.upper().split("_")
        known = base in _BASES and set(qualifiers) <= set(_QUALIFIERS)
        return cls(base, frozenset(qualifiers)) if known else None

    def __str__(self) -> str:
        return "_".join([self.base, *(q for q in _QUALIFIERS if q in self)])

    def __contains__(self, qualifier: str) -> bool:
        return qualifier in self.qualifiers

    def without(self, qualifiers: str) -> "Kind":
        return Kind(self.base, self.qualifiers - set(qualifiers))

    @property
    def blocks(self) -> int:
        """The static values, and each order of slopes."""
        return 1 + len(self.qualifiers & set("DAT"))

    @property
    def energies(self) -> list[str]:
        """What follows the coefficients in each block."""
        return [qualifier for qualifier in "0E" if qualifier in self]

    def size(self, coefficients: int) -> int:
        return self.blocks * (coefficients + len(self.energies)) - ("N" in self)

    def coefficients(self, size: int) -> int:
        """How many a vector of `size` values holds. 0 if there is no such vector."""
        count = (size + ("N" in self)) // self.blocks - len(self.energies)
        return max(count, 0) if self.size(count) == size else 0


class Header(NamedTuple):
    count: int  # type: ignore[assignment]  # of vectors
    period: int  # in ticks
    size: int
    kind: Kind  # without the qualifiers that only say how it is stored
    order: str = ">"
    compressed: bool = False
    checked: bool = False

    def describe(self) -> str:
        return f"{self.size} values of {self.kind} every {self.period / 1e4:g} ms"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(
            self.order + ("i2" if self.compressed or self.kind.base in _SHORTS else "f4")
        )

    @property
    def row_bytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def start(self) -> int:
        return _HEADER_BYTES + _SCALE_ROWS * self.compressed * self.row_bytes

    @property
    def file_bytes(self) -> int:
        return self.start + self.count * self.row_bytes + 2 * self.checked


def _headers(file: BinaryIO) -> Iterator[Header]:
    """What the first bytes may mean, in HTK's own byte order and in the other."""
    file.seek(0)
    first = file.read(_HEADER_BYTES)
    for order in "><" if len(first) == _HEADER_BYTES else "":
        count, period, width, code = struct.unpack(order + _HEADER, first)
        bits, base = divmod(code, 1 << _BASE_BITS)
        if base >= len(_BASES):
            continue
        kind = Kind(_BASES[base], frozenset(q for i, q in enumerate(_QUALIFIERS) if bits >> i & 1))
        packed = "C" in kind and kind.base not in _SHORTS
        count -= _SCALE_ROWS * packed
        header = Header(count, period, 1, kind.without("CK"), order, packed, "K" in kind)
        size, rest = divmod(width, header.row_bytes)
        if count > 0 and 0 < period <= TICKS and 0 < size <= MOST_VALUES and not rest:
            yield header._replace(size=size)


def find_header(file: BinaryIO) -> Header | None:
    """The format has no signature, so a header counts only if it gives the file's length."""
    length = file.seek(0, os.SEEK_END)
    return next((header for header in _headers(file) if header.file_bytes == length), None)


def holds_features(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            header = find_header(file)
    except (OSError, ValueError):
        return False
    return header is not None and header.kind.base != "WAVEFORM"


def read_header(path: Path) -> Header:
    """Of a file of features."""
    try:
        with path.open("rb") as file:
            header, claimed = find_header(file), next(_headers(file), None)
            length = file.seek(0, os.SEEK_END)
    except OSError as error:
        raise unreadable(path, error) from error
    if not header:
        cause = "is not an HTK feature file"
        if claimed:
            cause = f"is cut short or damaged: it has {length} bytes, not {claimed.file_bytes}"
        raise SonorantError(cause, "Make it again with HCopy.", path=path)
    kind = header.kind
    if kind.base in ("WAVEFORM", "DISCRETE") or "V" in kind or not kind.coefficients(header.size):
        cause = f"holds {kind} of size {header.size}, which are no continuous features"
        raise SonorantError(cause, "Make it again with another TARGETKIND.", path=path)
    return header


def read_vectors(path: Path, first: int = 0, end: int | None = None) -> Floats:
    """(frames, size). The checksum is tested when the whole file is read."""
    header = read_header(path)
    end = header.count if end is None else min(end, header.count)
    try:
        with path.open("rb") as file:
            file.seek(_HEADER_BYTES)
            scales = file.read(header.start - _HEADER_BYTES)
            file.seek(header.start + first * header.row_bytes)
            body, check = file.read(max(end - first, 0) * header.row_bytes), file.read(2)
    except OSError as error:
        raise unreadable(path, error) from error
    whole = header.checked and end - first == header.count
    damaged = whole and check != _checksum(scales + body, header.order)
    with np.errstate(all="ignore"):
        vectors = np.frombuffer(body, header.dtype).reshape(-1, header.size).astype(np.float32)
        if header.compressed:
            scale, shift = np.frombuffer(scales, f"{header.order}f4").reshape(2, -1)
            vectors = (vectors + shift) / scale
        elif header.kind.base == "IREFC":
            vectors /= _FULL_SCALE
        if damaged or not np.all(np.abs(vectors) < _WILDEST):
            why = "its checksum is wrong" if damaged else "some values are not numbers"
            raise SonorantError(f"is damaged: {why}", "Make it again with HCopy.", path=path)
    return vectors


def encode_vectors(
    vectors: Array, kind: Kind, period: int, *, compressed: bool = False, checked: bool = False
) -> bytes:
    """The bytes of a feature file."""
    if compressed:
        low, high = vectors.min(axis=0).astype(float), vectors.max(axis=0).astype(float)
        # A floor on the range keeps the shift within what a float holds to the nearest step.
        spans = np.maximum(high - low, np.maximum(np.abs(high) / 100, 1e-20))
        scale = (2 * _FULL_SCALE / spans).astype(np.float32)
        shift = (scale * (high + low) / 2).astype(np.float32)
        shorts = np.rint(vectors * scale.astype(float) - shift).clip(-_FULL_SCALE, _FULL_SCALE)
        body = np.array([scale, shift], ">f4").tobytes() + shorts.astype(">i2").tobytes()
    else:
        body = vectors.astype(">f4").tobytes()
    stored = kind.qualifiers | set("C" * compressed + "K" * checked)
    code = _BASES.index(kind.base) + sum(1 << _BASE_BITS + _QUALIFIERS.index(q) for q in stored)
    count, width = len(vectors) + _SCALE_ROWS * compressed, vectors.shape[1] * (4 >> compressed)
    header = struct.pack(f">{_HEADER}", count, period, width, code)
    return b"".join([header, body, _checksum(body, ">") if checked else b""])


def _checksum(body: bytes, order: str) -> bytes:
    """The remainder of one long number, whose digits are the 16-bit words."""
    words = np.frombuffer(body, f"{order}u2").astype(">u2")
    return struct.pack(f"{order}H", int.from_bytes(words.tobytes()) % _CHECK_MODULUS)


def htk_source(file: BinaryIO, path: Path, report: Report, skip: int = 0) -> Source | None:
    """The samples of a file of the kind WAVEFORM. None if it is no HTK file."""
    if not file.seekable() or not (header := find_header(file)):
        return None
    if header.kind.base != "WAVEFORM" or header.size != 1:
        raise not_sound(path)
    rate, skip = sampling_rate(header.period), min(skip, header.count)

    def blocks() -> Iterator[Block]:
        file.seek(header.start + 2 * skip)
        for first in range(skip, header.count, BLOCK_SAMPLES):
            data = file.read(2 * min(BLOCK_SAMPLES, header.count - first))
            yield Block(rate, full_scale(np.frombuffer(data, header.dtype)[None], report))

    return Source(AudioInfo(rate, 1, header.count / rate), blocks(), skip)


def sampling_rate(period: float) -> int:
    """Periods are often cut to whole ticks, which the usual rates above 16 kHz are not."""
    usual = (11025, 12000, 22050, 24000, 32000, 44100, 48000, 96000)
    return next((r for r in usual if abs(TICKS / r - period) < 1), round(TICKS / period))


def not_sound(path: Path | None) -> SonorantError:
    remedy = "This needs the audio. Features serve for plain train, align and transcribe --model."
    return SonorantError("holds HTK features, not sound", remedy, path=path)
