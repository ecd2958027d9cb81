"""A model made ready to run: a graph, a tokenizer and a manifest, kept in the Hugging Face cache."""

import json
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from huggingface_hub import constants

from gateway.domain.errors import Unavailable
from gateway.models.catalog import Model
from gateway.models.embedder import make_key

GRAPH, TOKENIZER, MANIFEST = "model.onnx", "tokenizer.json", "manifest.json"
VOCABULARY, RANKS = "vocabulary.npy", "ranks.npy"
MAX_TOKENS = 512
RECIPE = "3"
"""Raise it when a change to the conversion changes the files or the vectors."""


@dataclass(frozen=True)
class Manifest:
    key: str
    pooling: Literal["mean", "first"]
    max_tokens: int
    query_prefix: str
    passage_prefix: str

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / MANIFEST).read_bytes()))


def location(model: Model) -> Path:
    """Where the model is, or will be once prepared. A folder whose files change gets a new place."""
    files = sorted([*model.folder.glob("*.*"), *model.folder.glob("*/*.onnx")]) if model.folder else []
    stamps = [f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files if file.is_file()]
    key = make_key(RECIPE, model.source, model.revision or "", *stamps)
    return Path(constants.HF_ASSETS_CACHE) / "memory-gateway" / f"{Path(model.source).name}-{key}"


def prepare(model: Model, stop: threading.Event) -> None:
    """Download and convert the model, unless `stop` is set first.

    That takes several times the memory of serving it, so it happens in a process of its own.
    """
    arguments = [model.source, model.revision or "", str(location(model))]
    command = [sys.executable, "-P", "-m", "gateway.models.conversion", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        while child.poll() is None:
            if stop.wait(0.1):
                child.terminate()
        cause = child.communicate()[0].strip() or "its conversion was stopped. Check that memory is free."
    if child.returncode:
        raise Unavailable(f"The embedding model {model.source} is not ready: {cause}")
