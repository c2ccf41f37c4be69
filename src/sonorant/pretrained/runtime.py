"""Sessions of ONNX Runtime."""

import os
from functools import cache
from pathlib import Path

# Otherwise ONNX Runtime reports its use to Microsoft. It reads this as it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime import InferenceSession as Session

CPU = "CPUExecutionProvider"
VOICE_MODEL = Path(__file__).parent / "data" / "silero_vad.onnx"
_GPUS = [f"{name}ExecutionProvider" for name in ("CUDA", "MIGraphX", "ROCM", "Dml")]

__all__ = ["CPU", "VOICE_MODEL", "Session", "best_provider", "open_session"]


def open_session(path: Path, *, threads: int = 1, provider: str = CPU) -> Session:
    onnxruntime.disable_telemetry_events()  # for a program that started it before we did
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    options.enable_mem_pattern = False  # one would be kept for every length of input
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return Session(str(path), options, list(dict.fromkeys([provider, CPU])))


@cache
def best_provider() -> str:
    """A GPU's if it starts: a build for GPUs lists its provider on machines without one, too."""
    for provider in _GPUS:
        if provider in onnxruntime.get_available_providers():
            return str(open_session(VOICE_MODEL, provider=provider).get_providers()[0])
    return CPU
