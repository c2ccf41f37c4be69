"""A Parakeet TDT checkpoint, as `transformers` saves one."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.types import Floats

CONFIG, TOKENS, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = self._json(CONFIG)
        if (kind := self.config.get("model_type")) != "parakeet_tdt":
            raise self.fault(f"it is of the type {kind!r}, not 'parakeet_tdt'")

    def tokens(self) -> list[str]:
        """By their numbers, with a space for the start of a word. Control tokens are empty."""
        vocabulary = self._json(TOKENS)["model"]["vocab"]
        tokens = [""] * self.config["vocab_size"]
        for token, number in vocabulary.items():
            if not (token.startswith("<") and token.endswith(">")):
                tokens[number] = token.replace("▁", " ")
        return tokens

    def __getitem__(self, name: str) -> Floats:
        if (tensor := self.get(name)) is None:
            raise self.fault(f"it lacks {name}")
        return tensor

    def get(self, name: str) -> Floats | None:
        try:
            # Opened for each tensor, since an open file keeps all that was read in memory.
            with safe_open(self.folder / WEIGHTS, "numpy") as file:
                names = file.keys()
                return np.asarray(file.get_tensor(name), np.float32) if name in names else None
        except (SafetensorError, OSError) as error:
            raise self.fault(f"{WEIGHTS}: {error}") from error

    def fault(self, reason: str) -> SonorantError:
        cause = f"is not a usable Parakeet TDT checkpoint ({reason})"
        return SonorantError(cause, "Download it again.", path=self.folder)

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self.folder / name)))
        except (ValueError, TypeError) as error:
            raise self.fault(f"{name}: {error}") from error
