"""Runs an ONNX graph, each run on one core.

A second thread saves a lone recall or write about a tenth of its time, and slows concurrent callers.
"""

import os
import threading
from pathlib import Path

import numpy as np
import onnxruntime

from gateway.models.embedder import Floats
from gateway.models.prepared import GRAPH, VOCABULARY


class Runner:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(folder / GRAPH), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [declared.name for declared in self._session.get_inputs()]
        # Mapped, so that only the words that are met take memory.
        self._given = (
            {"vocabulary": np.load(folder / VOCABULARY, "r")} if "vocabulary" in self._inputs else {}
        )
        # More runs at once than cores would only evict each other's weights from the cache.
        self._cores = threading.Semaphore(os.cpu_count() or 1)

    def run(self, tokens: list[int]) -> Floats:
        """The graph's first output for one text."""
        ids = np.array([tokens], np.int64)
        feed = {
            name: ids if name == "input_ids" else np.full_like(ids, name == "attention_mask")
            for name in self._inputs
        } | self._given
        with self._cores:
            output: Floats = self._session.run(None, feed)[0][0]
        return output
