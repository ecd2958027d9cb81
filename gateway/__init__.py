"""Memory Gateway: one self-hosted memory for all of a person's AI clients."""

import os

__version__ = "1.1.0"

# These libraries report to their makers by default, and each reads its switch once, as it loads. Set here,
# the switches come before any import of ours, whatever the entry point, and every child process inherits them.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",  # ONNX Runtime
    HF_HUB_DISABLE_TELEMETRY="1",  # The hub client and transformers
    HF_HUB_DISABLE_UPDATE_CHECK="1",
    HF_XET_TELEMETRY_ENABLED="0",  # The hub's download engine
    DO_NOT_TRACK="1",
)
# Our matrices are small, and numpy's threads would go on spinning on the cores that the model needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
