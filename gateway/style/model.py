"""A causal language model, with or without a LoRA adapter. The only module that imports torch."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

from gateway.domain.errors import Unavailable
from gateway.style.samples import Sample

RANK = 8
LEARNING_RATE = 5e-4
SAMPLES_A_STEP = 8
# Few samples are gone through several times, and many only once.
WANTED_STEPS = 50
MOST_EPOCHS = 4
SAMPLE_TOKENS = 1024
# The logits of one pass take this many times the vocabulary in floats, which is most of the memory.
TOKENS_A_PASS = 1024
SEED = 0
_IGNORED = -100


@dataclass(frozen=True)
class _Encoded:
    tokens: list[int]
    start: int
    """Where the prompt ends. Only what follows is learnt and measured."""


class StyleModel:
    def __init__(self, base_model: str, adapter: Path | None = None) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = _best_device()
        half = self.device == "cuda" and torch.cuda.is_bf16_supported()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(base_model)
            self._network = transformers.AutoModelForCausalLM.from_pretrained(
                base_model, dtype=torch.bfloat16 if half else torch.float32, use_safetensors=True
            )
        except (OSError, ValueError) as error:
            raise Unavailable(
                f"Cannot load the base model {base_model} ({type(error).__name__}). Check the network, or "
                "set style_base_model to a causal language model's hub name or folder, with safetensors."
            ) from error
        positions = getattr(self._network.config, "max_position_embeddings", SAMPLE_TOKENS)
        self._length: int = min(SAMPLE_TOKENS, positions)
        self._end: int = self._tokenizer.eos_token_id
        if adapter:
            self._network = peft.PeftModel.from_pretrained(self._network, str(adapter))
        self._network.to(self.device).eval()

    def loss(self, samples: Sequence[Sample]) -> float:
        """Mean cross-entropy of a token, in nats.

        The end marker is left out: learning where samples stop would pass for learning their style.
        """
        encoded = [self._encode(sample, ended=False) for sample in samples]
        with torch.inference_mode():
            total = sum(float(self._summed_loss(group)) for group in _passes(encoded))
        return total / _targets(encoded)

    def train(self, samples: Sequence[Sample], progress: Callable[[int, int], None]) -> None:
        """Give the base model a new adapter, and fit it."""
        torch.manual_seed(SEED)
        # PEFT transposes by itself for the GPT-2 family, but warns unless it is told.
        transposed = any(type(module).__name__ == "Conv1D" for module in self._network.modules())
        config = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=RANK,
            lora_alpha=2 * RANK,
            target_modules="all-linear",
            fan_in_fan_out=transposed,
        )
        self._network = peft.get_peft_model(self._network, config).train()
        weights = [weight for weight in self._network.parameters() if weight.requires_grad]
        steps = _steps([self._encode(sample, ended=True) for sample in samples])
        optimizer = torch.optim.AdamW(weights, lr=LEARNING_RATE)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(steps) // 10, len(steps))
        for done, batch in enumerate(steps, 1):
            for group in _passes(batch):
                (self._summed_loss(group) / _targets(batch)).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            progress(done, len(steps))
        self._network.eval()

    def complete(self, prompt: str, max_tokens: int) -> str:
        max_tokens = min(max_tokens, self._length // 2)
        tokens = torch.tensor([self._prompt(prompt)[max_tokens - self._length :]], device=self.device)
        with torch.inference_mode():
            written = self._network.generate(
                input_ids=tokens,
                attention_mask=torch.ones_like(tokens),
                max_new_tokens=max_tokens,
                do_sample=False,
                eos_token_id=self._end,
                pad_token_id=self._end,
            )
        return str(self._tokenizer.decode(written[0, tokens.shape[1] :], skip_special_tokens=True))

    def save_adapter(self, folder: Path) -> None:
        # Left to decide, PEFT asks the hub whether the vocabulary was resized.
        self._network.save_pretrained(str(folder), save_embedding_layers=False)

    def save_merged(self, folder: Path) -> None:
        self._network.merge_and_unload().save_pretrained(str(folder))
        self._tokenizer.save_pretrained(str(folder))

    def _prompt(self, prompt: str) -> list[int]:
        return self._tokenizer(prompt).input_ids or [self._end]

    def _encode(self, sample: Sample, *, ended: bool) -> _Encoded:
        """Keeps the end of a long prompt and the start of a long text."""
        text = self._tokenizer(sample.text, add_special_tokens=False).input_ids + [self._end] * ended
        prompt = self._prompt(sample.prompt)[-max(self._length - len(text), self._length // 4) :]
        return _Encoded((prompt + text)[: self._length], len(prompt))

    def _summed_loss(self, group: list[_Encoded]) -> Any:
        # Padding on the right needs no mask: a causal model never looks ahead.
        tokens = torch.full((len(group), max(len(item.tokens) for item in group)), self._end)
        labels = torch.full_like(tokens, _IGNORED)
        for row, item in enumerate(group):
            tokens[row, : len(item.tokens)] = torch.tensor(item.tokens)
            labels[row, item.start : len(item.tokens)] = tokens[row, item.start : len(item.tokens)]
        logits = self._network(input_ids=tokens.to(self.device), use_cache=False).logits[:, :-1]
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(),
            labels[:, 1:].flatten().to(self.device),
            ignore_index=_IGNORED,
            reduction="sum",
        )


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _targets(batch: list[_Encoded]) -> int:
    return max(1, sum(len(item.tokens) - item.start for item in batch))


def _steps(encoded: list[_Encoded]) -> list[list[_Encoded]]:
    starts = range(0, len(encoded), SAMPLES_A_STEP)
    shuffler = random.Random(SEED)
    steps = []
    for _ in range(min(MOST_EPOCHS, max(1, round(WANTED_STEPS / len(starts))))):
        order = shuffler.sample(encoded, len(encoded))
        steps += [order[start : start + SAMPLES_A_STEP] for start in starts]
    return steps


def _passes(batch: list[_Encoded]) -> Iterator[list[_Encoded]]:
    """Groups of like length that each fit one pass."""
    group: list[_Encoded] = []
    for item in sorted(batch, key=lambda item: len(item.tokens)):
        if group and (len(group) + 1) * len(item.tokens) > TOKENS_A_PASS:
            yield group
            group = []
        group.append(item)
    if group:
        yield group
