"""What the benchmark scripts share: timing a whole process, and WAV copies of a corpus."""

import json
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import av
import numpy as np

SONORANT = [sys.executable, "-m", "sonorant"]
RATE = 16000


# A child's peak memory starts from its parent's, so a small process stands between them.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
actions = [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=actions)
_, status, usage = os.wait4(child, 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - start, cpu, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def timed(command: list, *, env: dict | None = None) -> dict[str, float]:
    """Run a command to its end: wall and CPU seconds, and its largest process's peak memory."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    seconds, cpu, peak, status = map(float, subprocess.check_output(launch, env=env).split())
    return {
        "seconds": round(seconds, 2),
        "cpu_seconds": round(cpu, 1),
        "peak_mb": round(peak / 1024),
        "exit": int(status),
    }


def report(name: str, result: object) -> None:
    print(json.dumps({name: result}), flush=True)


def write_wav(path: Path, samples: np.ndarray, rate: int = RATE, *, repeats: int = 1) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for _ in range(repeats):
            file.writeframes(
                np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes()
            )


def decode(path: Path) -> np.ndarray:
    """Mono samples at 16 kHz, read without Sonorant so that peers get neutral input."""
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(str(path)) as container:
        frames = [*container.decode(audio=0), None]
        return np.concatenate([f.to_ndarray()[0] for x in frames for f in resampler.resample(x)])


def wav_copy(corpus: Path, target: Path) -> Path:
    """The corpus with its audio as 16-bit WAV, which every peer reads."""
    for label in sorted(corpus.rglob("*.lab")):
        copy = target / label.relative_to(corpus)
        if not copy.exists():
            audio = next(p for p in map(label.with_suffix, (".opus", ".flac")) if p.exists())
            write_wav(copy.with_suffix(".wav"), decode(audio))
            shutil.copyfile(label, copy)
    return target


def speech(labels: list[Path], seconds: float) -> tuple[np.ndarray, str]:
    """A corpus's Opus files end to end, until they last so long, and their text."""
    sounds, texts = [], []
    for label in labels:
        sounds.append(decode(label.with_suffix(".opus")))
        texts.append(label.read_text().strip().lower())
        if sum(map(len, sounds)) >= seconds * RATE:
            break
    return np.concatenate(sounds), "\n".join(texts)


def encode(path: Path, samples: np.ndarray, rate: int, channels: int = 1) -> None:
    """Write samples at 16 kHz, or rows of them, at another rate and as the extension says."""
    rows = np.atleast_2d(samples).astype(np.float32)
    layouts = None, "mono", "stereo"
    with av.open(str(path), "w") as container:
        codec = {".m4a": "aac"}.get(path.suffix, path.suffix[1:])
        stream = container.add_stream(codec, rate, layout=layouts[channels])
        for start in range(0, rows.shape[1], 10 * RATE):
            block = rows[:, start : start + 10 * RATE].copy()
            frame = av.AudioFrame.from_ndarray(block, "fltp", layouts[len(rows)])
            frame.rate = RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
