"""Finds Ollama on this machine, and a language model that fits its GPU."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import httpx2

from gateway.connect.remote import http_client
from gateway.settings import Settings

GB = 10**9
# Instruction-tuned models that answer without a long chain of thought, with their download sizes.
_MODELS = {"qwen2.5:14b": 9.0, "qwen2.5:7b": 4.7, "llama3.2:3b": 2.0, "qwen2.5:1.5b": 1.0}
_CONTEXT_GB = 1.5
_PORT = 11434


def base_url(settings: Settings, ollama_host: str = "") -> str:
    """A configured LANGUAGE_MODEL_URL, or else what OLLAMA_HOST says, or else the usual address."""
    host = ollama_host.strip().rstrip("/")
    if "language_model_url" in settings.model_fields_set or not host:
        return settings.language_model_url.rstrip("/").removesuffix("/v1")
    if "://" not in host:
        host = f"http://{host}" if host.rpartition(":")[2].isdecimal() else f"http://{host}:{_PORT}"
    return host.replace("://0.0.0.0", "://127.0.0.1").replace("://:", "://127.0.0.1:")


def pulled_models(base: str) -> list[str] | None:
    """None if Ollama does not answer there."""
    try:
        with http_client(seconds=2) as http:
            return [str(model["name"]) for model in http.get(f"{base}/api/tags").json()["models"] or ()]
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError):
        return None


def suggested_model(gpu_bytes: int, pulled: Sequence[str] = ()) -> str:
    """The largest that fits, preferring one already pulled. With no GPU, one small enough for a CPU."""
    fitting = [name for name, size in _MODELS.items() if (size + _CONTEXT_GB) * GB <= gpu_bytes]
    fitting = fitting or list(_MODELS)[-1:]
    return next((name for name in fitting if name in pulled), fitting[0])


def gpu_memory(cards: Path = Path("/sys/class/drm")) -> int:
    """Bytes on the largest GPU, or 0."""
    return max((*_nvidia(), *_amd(cards), _apple()))


def _nvidia() -> list[int]:
    if not (program := shutil.which("nvidia-smi")):
        return []
    query = [program, "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(query, capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return [int(mebibytes) * 2**20 for mebibytes in done.stdout.split() if mebibytes.isdigit()]


def _amd(cards: Path) -> list[int]:
    try:
        return [int(file.read_bytes()) for file in cards.glob("card*/device/mem_info_vram_total")]
    except (OSError, ValueError):
        return []


def _apple() -> int:
    """Apple's chips share memory with the GPU, which may use about two thirds of it."""
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 2 // 3
    return 0
