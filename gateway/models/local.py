"""An embedding model that runs in this process, on ONNX Runtime."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gateway.domain.errors import Unavailable
from gateway.models import tokenizer
from gateway.models.calibration import estimate_floor, measure_noise
from gateway.models.embedder import Floats, unit
from gateway.models.prepared import Manifest
from gateway.models.runner import Runner


class LocalEmbedder:
    def __init__(self, folder: Path, floor: float | None) -> None:
        """`folder` holds a prepared model."""
        try:
            self._manifest = Manifest.load(folder)
            self._encode = tokenizer.load(folder)
            self._runner = Runner(folder)
            self.noise: Floats = measure_noise(self)
        except Exception as error:  # Both libraries raise bare exceptions.
            raise Unavailable(
                f"The embedding model cannot be run ({type(error).__name__}). Delete {folder} to have it"
                " prepared again, or choose another."
            ) from error
        self.key = self._manifest.key
        self.floor: float = estimate_floor(self) if floor is None else floor

    def query(self, text: str) -> Floats:
        return self._embed(self._manifest.query_prefix + text)

    def passages(self, texts: Sequence[str]) -> Floats:
        return np.stack([self._embed(self._manifest.passage_prefix + text) for text in texts])

    def knows(self, text: str) -> bool:
        # The tokenizer breaks a word that it never saw into several pieces, and adds two marks of its own.
        words = re.findall(r"[^\W\d_]{2,}", text)
        return bool(words) and len(self._encode(" ".join(words))) - 2 <= 1.5 * len(words)

    def _embed(self, text: str) -> Floats:
        tokens = self._encode(text.encode(errors="replace").decode())
        if len(tokens) > self._manifest.max_tokens:
            tokens = [*tokens[: self._manifest.max_tokens - 1], tokens[-1]]
        states = self._runner.run(tokens)
        if states.ndim == 1:  # The graph has pooled them itself.
            return unit(states)
        return unit(states[0] if self._manifest.pooling == "first" else states.sum(axis=0))
