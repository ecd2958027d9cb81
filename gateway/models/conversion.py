"""Prepares a model: `python -m gateway.models.conversion SOURCE REVISION TARGET`.

On failure it prints the cause and the remedy as one line, and exits with 1.
"""

import hashlib
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # Teaches numpy bfloat16, in which many checkpoints come.
import numpy as np
import onnx
from huggingface_hub import snapshot_download
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError
from safetensors.numpy import load_file

from gateway.domain.errors import GatewayError, Invalid, Unavailable
from gateway.domain.text import decode
from gateway.models import bert, modernbert, tokenizer
from gateway.models.catalog import Model, prefixes
from gateway.models.embedder import make_key
from gateway.models.prepared import GRAPH, MAX_TOKENS, RECIPE, TOKENIZER, VOCABULARY, Manifest

_CHECKPOINT = "model.safetensors"
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


def convert(model: Model, target: Path) -> None:
    """`target` appears whole or not at all, also when two processes convert at once."""
    source = model.folder or _download(model)
    config, description = _json(source / "config.json"), _json(source / TOKENIZER)
    weights = next((source / name for name in _usable(config) if (source / name).is_file()), None)
    if not weights or not description:
        raise Invalid(
            f"it needs {TOKENIZER}, and model.onnx or a known encoder's {_CHECKPOINT}. Choose another."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        if weights.name == _CHECKPOINT:
            # Weights in a file of their own are mapped, not copied, which halves the memory that they take.
            architecture = bert if bert.supports(config) else modernbert
            graph, vocabulary = architecture.build(config, load_file(weights))
            np.save(draft / VOCABULARY, vocabulary)
            onnx.save(graph, draft / GRAPH, save_as_external_data=True, location="weights")
            shutil.copymode(draft / GRAPH, draft / "weights")
        else:
            shutil.copyfile(weights, draft / GRAPH)
        tokenizer.save(description, draft)
        _manifest(model, source, config, weights).save(draft)
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():
                raise


def _usable(config: dict[str, Any]) -> tuple[str, ...]:
    return (_CHECKPOINT, *_GRAPHS) if bert.supports(config) or modernbert.supports(config) else _GRAPHS


def _download(model: Model) -> Path:
    """The descriptions, and then only the first kind of weights that the model has."""

    def fetch(*patterns: str) -> Path:
        return Path(snapshot_download(model.source, revision=model.revision, allow_patterns=list(patterns)))

    try:
        folder = fetch("*config.json", "config_sentence_transformers.json", TOKENIZER)
        for name in _usable(_json(folder / "config.json")):
            if (fetch(name) / name).is_file():
                break
    except (RepositoryNotFoundError, RevisionNotFoundError):
        raise Unavailable(
            "the hub does not have it. Check its name, or set HF_TOKEN if it is private."
        ) from None
    except PermissionError:
        raise
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        raise Unavailable(
            f"the download failed ({type(error).__name__}). Check the network and the free disk space,"
            " or set EMBEDDING_MODEL to a folder that holds the model."
        ) from None
    return folder


def _manifest(model: Model, source: Path, config: dict[str, Any], weights: Path) -> Manifest:
    prompts = _json(source / "config_sentence_transformers.json").get("prompts") or {}
    query, passage = prefixes(f"{Path(model.source).name} {config.get('_name_or_path', '')}")
    query, passage = (
        prompts.get("query") or query,
        prompts.get("document") or prompts.get("passage") or passage,
    )
    first = _json(source / "1_Pooling" / "config.json").get("pooling_mode_cls_token", False)
    trained = _json(source / "sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
    length = min(trained, config.get("max_position_embeddings", MAX_TOKENS), MAX_TOKENS)
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    key = make_key(RECIPE, digest, query, passage, str(first), str(length))
    return Manifest(key, "first" if first else "mean", length, query, passage)


def _json(path: Path) -> dict[str, Any]:
    """An empty table for a file that is not there."""
    try:
        return dict(json.loads(decode(path.read_bytes(), str(path)))) if path.is_file() else {}
    except (ValueError, TypeError, RecursionError):
        raise Invalid(f"{path} is not a JSON object. Get the model's files again.") from None


def main(source: str, revision: str, target: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Leaves no half-written folder behind.
    try:
        convert(Model(source, revision or None), Path(target))
    except GatewayError as error:
        print(error)
    except OSError as error:
        print(f"{error.filename or target}: {error.strerror}. Fix that, or set HF_HOME to a writable folder.")
    except Exception as error:  # Each library has its own errors for a damaged file.
        print(f"its files cannot be converted ({type(error).__name__}). Get them again, or choose another.")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
