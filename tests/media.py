"""Synthetic sounds, and files of them in any format."""

import av
import numpy as np


def syllables(seconds, rate=16000, seed=0):
    """Noise that comes and goes three times a second, as speech does."""
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).standard_normal(len(time))
    return (0.1 * noise * np.maximum(np.sin(2 * np.pi * 3 * time), 0.01)).astype(np.float32)


def encode(path, samples, rate=16000, codec="pcm_s16le", *, start=0.0, video=False):
    """Write (n,) or (n, 2) samples; with `video`, beside a picture that starts at time 0."""
    path.parent.mkdir(parents=True, exist_ok=True)
    planes = np.ascontiguousarray(np.atleast_2d(np.asarray(samples, np.float32).T))
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(str(path), "w") as container:
        sound = container.add_stream(codec, rate, layout=layout) if codec else None
        if video:
            picture = container.add_stream("mpeg4", 5, width=32, height=32)
            for _ in range(20):
                image = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
                container.mux(picture.encode(image))
            container.mux(picture.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, round(start * rate)
            container.mux(sound.encode(frame))
            container.mux(sound.encode(None))
    return path
