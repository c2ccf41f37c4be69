"""A recording as short Opus pieces, which a page decodes only when it needs them."""

import io
from base64 import b64encode
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import av
import numpy as np

from sonorant.audio import Audio
from sonorant.errors import SonorantError
from sonorant.parallel import parallel_map
from sonorant.types import Floats

RATE = 16000
PIECE_SECONDS = 20
OVERLAP_SECONDS = 0.25  # on each side, so that the codec's edges are never heard or drawn
MAX_HOURS = 12  # about 370 MB of page

_BIT_RATE = 40_000
# Opus's transform mode keeps the spectrum's detail, and is much quicker than its speech mode.
_OPUS = {"application": "lowdelay", "compression_level": "3"}


def encode_pieces(audio: Audio) -> tuple[list[str], float]:
    """Each piece as Ogg Opus in base64, and the recording's duration."""
    duration = 0.0

    def excerpts() -> Iterator[Floats]:
        nonlocal duration
        starts = range(0, MAX_HOURS * 3600 + 1, PIECE_SECONDS)
        spans = [(max(0, s - OVERLAP_SECONDS), s + PIECE_SECONDS + OVERLAP_SECONDS) for s in starts]
        pieces = takewhile(len, audio.excerpts(spans, RATE))
        for (start, _), samples in zip(spans, pieces, strict=False):
            duration = start + len(samples) / RATE
            _check_length(audio, duration)
            yield samples

    _check_length(audio, audio.info().duration or 0.0)
    encoded = list(parallel_map(_encode, excerpts()))
    return encoded, duration


def player_settings(duration: float) -> dict[str, Any]:
    """What sound.js needs to know of the pieces."""
    pieces = {"pieceSeconds": PIECE_SECONDS, "overlapSeconds": OVERLAP_SECONDS}
    return {"duration": duration, "rate": RATE, **pieces}


def _check_length(audio: Audio, duration: float) -> None:
    if duration > MAX_HOURS * 3600:
        cause = f"a review page holds at most {MAX_HOURS} hours of audio"
        raise SonorantError(cause, "Split the recording, or leave out html.", path=audio.path)


def _encode(samples: Floats) -> str:
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    file = io.BytesIO()
    with av.open(file, "w", format="ogg", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", RATE, _OPUS, layout="mono", format="flt")
        stream.codec_context.bit_rate = _BIT_RATE
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return b64encode(file.getvalue()).decode("ascii")
