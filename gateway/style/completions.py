"""Completions that a person accepted, corrected or rejected, and the profile measured from them."""

import re
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.memories.sql import redactions
from gateway.runtime.core import Core
from gateway.safety.blocks import data_block, reply
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import clean_continuations
from gateway.style import sql
from gateway.style.profile import LanguageProfile, language_name, measure
from gateway.style.samples import CompletionOutcome

# Recent samples only, so that the profile follows a change of habit.
_PROFILE_SAMPLES = 500
_PROFILE_CHARACTERS = 4000
_PROFILE_LANGUAGES = 12


@dataclass(frozen=True)
class Logged:
    outcome: CompletionOutcome
    language: str
    redacted: list[str]


@dataclass(frozen=True)
class Profile:
    completions: dict[str, int]
    languages: list[LanguageProfile]

    def lines(self) -> list[str]:
        lines = [
            "Completions: " + ", ".join(f"{count} {outcome}" for outcome, count in self.completions.items())
        ]
        for profile in self.languages:
            lines.append(f"{profile.language}, from {profile.samples} kept:")
            lines += [f"  {h.area}, {h.name}: {h.choice} ({h.count} of {h.total})" for h in profile.habits]
        return lines

    def text(self) -> str:
        if not any(self.completions.values()):
            return "There is no developer profile yet. It is measured from what log_completion records."
        return reply(data_block("developer-profile", "\n".join(self.lines())))


class Completions:
    def __init__(self, core: Core) -> None:
        self._core = core

    def log(
        self,
        principal: Principal,
        prompt: str,
        completion: str,
        outcome: CompletionOutcome,
        correction: str | None = None,
        language: str | None = None,
    ) -> Logged:
        policy.require_tool_set(principal, ToolSet.CODE)
        policy.require_change(principal)
        correction = correction if correction and correction.strip() else None
        _check(prompt, completion, outcome, correction)
        found: list[str] = []
        texts = [completion, *filter(None, [correction])]
        cleaned_prompt, *cleaned = clean_continuations(self._core.cleaner, prompt, texts, found)
        if not all(text.strip() for text in cleaned):
            raise Invalid("completion is empty. Give the code that was suggested.")
        name = self._language(language, f"{cleaned_prompt}\n{cleaned[-1]}")
        entry = sql.Completion(outcome, name, cleaned_prompt, cleaned[0], cleaned[1] if correction else None)
        with self._core.db.write() as tx:
            sql.add(tx, principal.user_id, policy.default_scope(principal), self._core.clock(), entry)
            redactions.tally(tx, principal.user_id, found)
        return Logged(outcome, name, sorted(set(found)))

    def profile(self, principal: Principal) -> Profile:
        policy.require_code_context(principal)
        with self._core.db.read() as tx:
            outcomes = sql.outcomes(tx, principal)
            recent = sql.recent_code(tx, principal, _PROFILE_SAMPLES, _PROFILE_CHARACTERS)
        return Profile(outcomes, measure(recent)[:_PROFILE_LANGUAGES])

    def clear(self, principal: Principal) -> None:
        """Delete the user's completions, runs and adapters."""
        policy.require_person(principal)
        with self._core.db.write() as tx:
            sql.clear(tx, principal.user_id)

    def _language(self, given: str | None, code: str) -> Clean:
        if given and not re.fullmatch(r"[\w+#. -]{1,30}", self._core.cleaner.clean(given[:100])):
            raise Invalid("language is not a language's name. Give one such as python, or leave it out.")
        return self._core.cleaner.clean(language_name(given, code[:_PROFILE_CHARACTERS]))


def _check(prompt: str, completion: str, outcome: CompletionOutcome, correction: str | None) -> None:
    for name, text in (("prompt", prompt), ("completion", completion), ("correction", correction or "")):
        limits.check_size(name, text, limits.CONTENT_BYTES)
    if outcome is CompletionOutcome.CORRECTED and not correction:
        raise Invalid("outcome is corrected, but there is no correction. Give the code that the user kept.")
    if outcome is not CompletionOutcome.CORRECTED and correction:
        raise Invalid(
            "A correction goes with the outcome corrected. Change outcome, or leave correction out."
        )
