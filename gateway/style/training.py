"""The style adapter: its gates, training, promotion and use.

Only commands call what loads a model. A serving process never imports torch.
"""

import math
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.errors import Denied, Invalid, NotFound, Unavailable
from gateway.domain.principal import Principal
from gateway.domain.records import new_id
from gateway.runtime.core import Core
from gateway.style import sql
from gateway.style.runs import Run, RunStatus, TrainingStatus, beats
from gateway.style.samples import Sample, split
from gateway.system import extras

if TYPE_CHECKING:
    from gateway.style.model import StyleModel

_RUNS_SHOWN = 20
_ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


@dataclass(frozen=True)
class Evaluation:
    """Mean loss of a token on today's held-out samples. Lower is better."""

    held_out: int
    base_model: str
    base_loss: float
    active_loss: float | None
    previous_loss: float | None


class Training:
    def __init__(self, core: Core) -> None:
        self._core = core

    def status(self, principal: Principal) -> TrainingStatus:
        policy.require_code_context(principal)
        if policy.granted_scopes(principal):
            raise Denied("The adapter learns from every scope. Use a client that is not limited to some.")
        self._note_killed_run(principal)
        with self._core.db.read() as tx:
            runs = sql.runs(tx, principal.user_id)
            judged = (run for run in runs if run.status in (RunStatus.PROMOTED, RunStatus.FAILED_EVAL))
            samples = sql.count_samples(tx, principal.user_id)
            new = sql.count_samples(tx, principal.user_id, after=next((run.through for run in judged), 0))
        promoted = (run for run in runs if run.status is RunStatus.PROMOTED)
        active, previous = next(promoted, None), next(promoted, None)
        return TrainingStatus(
            samples, new, self._shut_gate(samples, new), active, previous, runs[:_RUNS_SHOWN]
        )

    def train(
        self,
        principal: Principal,
        *,
        force: bool = False,
        progress: Callable[[int, int], None] = lambda *_: None,
    ) -> Run:
        """`force` opens the gates on the number of samples, and never the one on promotion."""
        policy.require_person(principal)
        standing = self.status(principal)
        if standing.waiting_for and not force:
            raise Invalid(f"Training needs {standing.waiting_for}. Log more completions, or add --force.")
        with self._lock(principal) as mine:
            if not mine:
                raise Unavailable("Another `style train` is running for this user. Wait for it to end.")
            active = self.status(principal).active
            with self._core.db.read() as tx:
                samples, through = sql.samples(tx, principal.user_id)
            training, held_out = split(samples)
            if not samples or bool(training) != bool(held_out):
                raise Invalid("There are too few samples to train on some and measure with others. Log more.")
            base_model, sizes = self._core.settings.style_base_model, (len(training), len(held_out))
            run = Run(new_id(), self._core.clock(), RunStatus.RUNNING, base_model, through, *sizes)
            self._save(principal, run)
            files: dict[str, bytes] = {}
            try:
                if training:
                    run, files = self._fit(run, active, training, held_out, progress)
                run = replace(run, status=RunStatus.PROMOTED if files else RunStatus.FAILED_EVAL)
            except BaseException:
                self._save(principal, replace(run, status=RunStatus.INTERRUPTED))
                raise
            self._save(principal, run, files)
            return run

    def evaluate(self, principal: Principal) -> Evaluation:
        policy.require_person(principal)
        standing = self.status(principal)
        with self._core.db.read() as tx:
            held_out = split(sql.samples(tx, principal.user_id)[0])[1]
        if not held_out:
            raise NotFound("There are no held-out samples to measure with. Log more completions.")
        base_model = standing.active.base_model if standing.active else self._core.settings.style_base_model
        active, previous = (
            self._load(base_model, run).loss(held_out) if run and run.base_model == base_model else None
            for run in (standing.active, standing.previous)
        )
        return Evaluation(len(held_out), base_model, self._load(base_model).loss(held_out), active, previous)

    def complete(self, principal: Principal, prompt: str, max_tokens: int) -> str:
        limits.check_size("prompt", prompt, limits.CONTENT_BYTES)
        run = self._active(principal)
        return self._load(run.base_model, run).complete(prompt, max_tokens)

    def export(self, principal: Principal, folder: Path, *, merged: bool = False) -> Run:
        """Write a PEFT adapter, or with `merged` a whole Transformers model, to a new or empty folder."""
        run = self._active(principal)
        try:
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise Invalid(f"{folder} already holds something. Name a new or empty folder.")
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder) as draft:
                if merged:
                    self._load(run.base_model, run).save_merged(Path(draft))
                else:
                    self._unpack(run, Path(draft))
                for file in list(Path(draft).iterdir()):
                    shutil.move(file, folder)
        except OSError as error:
            raise Invalid(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
        return run

    def _lock(self, principal: Principal) -> AbstractContextManager[bool]:
        return self._core.db.lock(f"style-{principal.user_id}")

    def _note_killed_run(self, principal: Principal) -> None:
        """A run that is marked as running while nobody holds the lock was killed."""
        with self._core.db.read() as tx:
            running = any(run.status is RunStatus.RUNNING for run in sql.runs(tx, principal.user_id))
        with self._lock(principal) if running else nullcontext(False) as free:
            if free:
                with self._core.db.write(wait=False) as tx:
                    sql.interrupt_runs(tx, principal.user_id)

    def _shut_gate(self, samples: int, new: int) -> str | None:
        settings = self._core.settings
        if samples < settings.style_min_samples:
            return f"{settings.style_min_samples} accepted or corrected completions, and has {samples}"
        if new < settings.style_min_new_samples:
            return f"{settings.style_min_new_samples} new samples since the last run, and has {new}"
        return None

    def _fit(
        self,
        run: Run,
        active: Run | None,
        training: list[Sample],
        held_out: list[Sample],
        progress: Callable[[int, int], None],
    ) -> tuple[Run, dict[str, bytes]]:
        """The run with its losses, and the adapter's files if it earned promotion."""
        # Losses of two base models count different tokens, so a new base model starts afresh.
        rival = active if active and active.base_model == run.base_model else None
        baseline = self._load(run.base_model, rival).loss(held_out)
        model = self._load(run.base_model)
        model.train(training, progress)
        loss = model.loss(held_out)
        run = replace(run, baseline_loss=_finite(baseline), loss=_finite(loss), device=model.device)
        if not beats(loss, baseline, self._core.settings.style_min_improvement):
            return run, {}
        with TemporaryDirectory(dir=self._core.home.path) as folder:
            model.save_adapter(Path(folder))
            return run, {name: (Path(folder) / name).read_bytes() for name in _ADAPTER_FILES}

    def _save(self, principal: Principal, run: Run, files: dict[str, bytes] | None = None) -> None:
        with self._core.db.write() as tx:
            sql.save_run(tx, principal.user_id, run)
            if files:
                sql.save_adapter(tx, principal.user_id, run, files)

    def _active(self, principal: Principal) -> Run:
        policy.require_person(principal)
        if run := self.status(principal).active:
            return run
        raise NotFound(
            "No adapter has been promoted yet. Log completions, then run `memory-gateway style train`."
        )

    def _load(self, base_model: str, run: Run | None = None) -> "StyleModel":
        require_extra()
        from gateway.style.model import StyleModel

        if not run:
            return StyleModel(base_model)
        with TemporaryDirectory(dir=self._core.home.path, ignore_cleanup_errors=True) as folder:
            self._unpack(run, Path(folder))
            return StyleModel(base_model, Path(folder))

    def _unpack(self, run: Run, folder: Path) -> None:
        with self._core.db.read() as tx:
            files = sql.adapter(tx, run)
        if files.keys() != set(_ADAPTER_FILES):
            raise NotFound("The adapter's files were erased. Run `memory-gateway style train --force`.")
        for name, data in files.items():
            (folder / name).write_bytes(data)


def require_extra() -> None:
    extras.require("style", "torch", "transformers", "peft")


def _finite(loss: float) -> float | None:
    return loss if math.isfinite(loss) else None
