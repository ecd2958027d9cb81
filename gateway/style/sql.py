"""Logged completions, training runs and adapters."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import datetime
from hashlib import sha256

from gateway.accounts import policy
from gateway.db.database import Transaction, as_json, marks, moment
from gateway.db.sweep import Sweep
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import clean_continuations
from gateway.style.runs import Run, RunStatus
from gateway.style.samples import CompletionOutcome, Sample

ADAPTERS_KEPT = 2

_KEPT = "user_id = ? AND outcome <> 'rejected'"
_RUN = "id, started, status, base_model, through, trained_on, held_out, baseline_loss, loss, device"


@dataclass(frozen=True)
class Completion:
    outcome: CompletionOutcome
    language: Clean
    prompt: Clean
    completion: Clean
    correction: Clean | None


def add(tx: Transaction, user_id: str, scope: str, at: datetime, completion: Completion) -> None:
    """The same suggestion for the same prompt is one row, which has the latest verdict on it."""
    fingerprint = sha256(as_json([scope, completion.prompt, completion.completion]).encode()).hexdigest()[:32]
    tx.execute(
        "INSERT INTO completions (user_id, fingerprint, scope, at, outcome, language, prompt, completion, "
        "correction) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (user_id, fingerprint) DO UPDATE SET "
        "at = excluded.at, outcome = excluded.outcome, language = excluded.language, "
        "correction = excluded.correction",
        [user_id, fingerprint, scope, at, *astuple(completion)],
    )


def outcomes(tx: Transaction, principal: Principal, since: datetime | None = None) -> dict[str, int]:
    allowed, params = policy.readable(principal, "completions")
    sql = f"SELECT outcome, count(*) FROM completions WHERE {allowed} AND at >= ? GROUP BY outcome"
    counted: dict[str, int] = dict(tx.rows(sql, [*params, since or 0]))
    return {outcome.value: counted.get(outcome, 0) for outcome in CompletionOutcome}


def recent_code(tx: Transaction, principal: Principal, limit: int, length: int) -> list[tuple[str, str, str]]:
    """(language, the prompt's last line or so, the start of what was kept), newest first."""
    allowed, params = policy.readable(principal, "completions")
    return tx.rows(
        "SELECT language, CASE WHEN length(prompt) > 300 THEN substr(prompt, length(prompt) - 300) ELSE prompt END, "
        f"substr(coalesce(correction, completion), 1, {length:d}) FROM completions "
        f"WHERE {_KEPT} AND {allowed} ORDER BY seq DESC LIMIT ?",
        [principal.user_id, *params, limit],
    )


def count_samples(tx: Transaction, user_id: str, after: int = 0) -> int:
    return int(tx.value(f"SELECT count(*) FROM completions WHERE {_KEPT} AND seq > ?", [user_id, after]))


def samples(tx: Transaction, user_id: str) -> tuple[list[Sample], int]:
    """With the number of the last."""
    sql = f"SELECT prompt, coalesce(correction, completion), seq FROM completions WHERE {_KEPT} ORDER BY seq"
    rows = tx.rows(sql, [user_id])
    return [Sample(prompt, text) for prompt, text, _ in rows], rows[-1][2] if rows else 0


def clear(tx: Transaction, user_id: str) -> None:
    tx.execute("DELETE FROM completions WHERE user_id = ?", [user_id])
    tx.execute("DELETE FROM style_runs WHERE user_id = ?", [user_id])


def runs(tx: Transaction, user_id: str) -> list[Run]:
    """Newest first."""
    rows = tx.rows(f"SELECT {_RUN} FROM style_runs WHERE user_id = ? ORDER BY seq DESC", [user_id])
    return [Run(id, moment(started), RunStatus(status), *rest) for id, started, status, *rest in rows]


def save_run(tx: Transaction, user_id: str, run: Run) -> None:
    values = astuple(run)
    tx.execute(
        f"INSERT INTO style_runs (user_id, {_RUN}) VALUES (?, {marks(values)}) ON CONFLICT (id) DO UPDATE SET "
        "status = excluded.status, baseline_loss = excluded.baseline_loss, loss = excluded.loss, "
        "device = excluded.device",
        [user_id, *values],
    )


def interrupt_runs(tx: Transaction, user_id: str) -> None:
    sql = "UPDATE style_runs SET status = ? WHERE user_id = ? AND status = ?"
    tx.execute(sql, [RunStatus.INTERRUPTED, user_id, RunStatus.RUNNING])


def save_adapter(tx: Transaction, user_id: str, run: Run, files: Mapping[str, bytes]) -> None:
    tx.many("INSERT INTO style_adapter_files VALUES (?, ?, ?)", ([run.id, *file] for file in files.items()))
    old = [run.id for run in runs(tx, user_id) if run.status == RunStatus.PROMOTED][ADAPTERS_KEPT:]
    tx.execute(f"DELETE FROM style_adapter_files WHERE run_id IN ({marks(old)})", old)


def adapter(tx: Transaction, run: Run) -> dict[str, bytes]:
    rows = tx.rows("SELECT name, data FROM style_adapter_files WHERE run_id = ?", [run.id])
    return {name: bytes(data) for name, data in rows}


def redact_stored(sweep: Sweep) -> None:
    columns = ["prompt", "completion", "correction"]
    for seq, prompt, *texts in sweep.rows("completions", columns, "user_id = ?", key="seq"):
        found: list[str] = []
        try:
            cleaned = clean_continuations(sweep.cleaner, prompt, list(filter(None, texts)), found)
        except Invalid as error:
            sweep.refuse("completion", seq, error)
            continue
        if found:
            # The old fingerprint would confirm a guess at the secret. Two rows may now read the same.
            sweep.tx.execute(
                "UPDATE completions SET fingerprint = ?, prompt = ?, completion = ?, correction = ? WHERE seq = ?",
                [f"redacted-{seq}", *[*cleaned, None][:3], seq],
            )
            sweep.note("completion", seq, found, "".join(cleaned))
