"""What the benchmark scripts share: timing a whole process, and WAV copies of a corpus."""

import json
import os
import shutil
import subprocess
import sys
import time
import wave
from pathlib import Path

import av
import numpy as np

SONORANT = [sys.executable, "-m", "sonorant"]
RATE = 16000


def timed(command: list, *, env: dict | None = None) -> dict[str, float]:
    """Run a command to its end: wall and CPU seconds, and its largest process's peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], env=env, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
        "exit": os.waitstatus_to_exitcode(status),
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
