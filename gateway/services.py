"""Every service, built on first use, so that a command imports only what it needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from gateway.runtime.core import Core
from gateway.runtime.jobs import Job, running

if TYPE_CHECKING:
    from gateway.accounts.authentication import Authenticator
    from gateway.accounts.clients import Clients
    from gateway.accounts.oauth.server import OAuth
    from gateway.accounts.signin import SignIn
    from gateway.accounts.users import Users
    from gateway.codeindex.enrichment import Enrichment
    from gateway.codeindex.repositories import Repositories
    from gateway.codeindex.savings import Savings
    from gateway.codeindex.search import CodeSearch
    from gateway.learning.absorb.absorber import Absorber
    from gateway.learning.briefings.builder import Briefings
    from gateway.learning.guides.practice import Guides
    from gateway.learning.review.reports import Review
    from gateway.learning.sessions.lifecycle import Sessions
    from gateway.learning.sessions.tracker import SessionTracker
    from gateway.learning.suggestions.upkeep import Suggestions
    from gateway.memories.activity import Activity
    from gateway.memories.browsing import Browsing
    from gateway.memories.conflicts.resolution import Conflicts
    from gateway.memories.curation import Curation
    from gateway.memories.editing import Memories
    from gateway.memories.feedback import Feedback
    from gateway.memories.graph import Graph
    from gateway.memories.index.search import Search
    from gateway.memories.linker import Linker
    from gateway.memories.links import Links
    from gateway.memories.reader import Reader
    from gateway.memories.undo import Undo
    from gateway.memories.usage import Usage
    from gateway.memories.writer import Writer
    from gateway.monitoring.metrics import Metrics
    from gateway.style.completions import Completions
    from gateway.style.training import Training
    from gateway.transfer.exporter import Exporter
    from gateway.transfer.importer import Importer
    from gateway.vault.edits import VaultEdits
    from gateway.vault.server import Vault


class Services:
    def __init__(self, core: Core) -> None:
        self.core = core

    def jobs(self) -> list[Job]:
        return [
            Job("last-seen", 30, self.authenticator.flush, flushes=True),
            Job("usage", 10, self.usage.flush, flushes=True),
            Job("read-log", 10, self.activity.flush, flushes=True),
            Job("sessions", 10, self.tracker.flush, flushes=True),
            Job("telemetry", 1, self.savings.flush, flushes=True),
            Job("linker", 30, self.linker.step),
            Job("read-log-retention", 3600, self.activity.prune),
            # Authlib takes time to import, which start-up should not pay.
            Job("oauth-sweep", 3600, lambda: self.oauth.grants.sweep()),
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        """The background work of a process that serves clients."""
        # This one runs models, and must not hold up the others.
        code = Job("code", 1, self.enrichment.step)
        with self.search.running(), running(self.core.db, self.jobs()), running(self.core.db, [code]):
            yield

    @cached_property
    def clients(self) -> "Clients":
        from gateway.accounts.clients import Clients

        return Clients(self.core)

    @cached_property
    def authenticator(self) -> "Authenticator":
        from gateway.accounts.authentication import Authenticator

        return Authenticator(self.core, self.metrics)

    @cached_property
    def metrics(self) -> "Metrics":
        from gateway.monitoring.metrics import Metrics

        return Metrics(self.core, self.search)

    @cached_property
    def search(self) -> "Search":
        from gateway.memories.index.search import Search

        return Search(self.core)

    @cached_property
    def usage(self) -> "Usage":
        from gateway.memories.usage import Usage

        usage = Usage(self.core)
        usage.listeners.append(self.tracker.note)
        return usage

    @cached_property
    def writer(self) -> "Writer":
        from gateway.memories.writer import Writer

        return Writer(self.core.clock)

    @cached_property
    def memories(self) -> "Memories":
        from gateway.memories.editing import Memories

        return Memories(self.core, self.writer, self.search)

    @cached_property
    def reader(self) -> "Reader":
        from gateway.memories.reader import Reader

        return Reader(self.core, self.search, self.usage)

    @cached_property
    def links(self) -> "Links":
        from gateway.memories.links import Links

        return Links(self.core, self.writer)

    @cached_property
    def curation(self) -> "Curation":
        from gateway.memories.curation import Curation

        return Curation(self.core, self.writer)

    @cached_property
    def signin(self) -> "SignIn":
        from gateway.accounts.signin import SignIn

        return SignIn(self.core, self.clients)

    @cached_property
    def users(self) -> "Users":
        from gateway.accounts.users import Users

        return Users(self.core, self.clients)

    @cached_property
    def oauth(self) -> "OAuth":
        from gateway.accounts.oauth.server import OAuth

        return OAuth(self.core, self.clients)

    @cached_property
    def briefings(self) -> "Briefings":
        from gateway.learning.briefings.builder import Briefings

        return Briefings(self.core, self.search, self.usage, self.code_search, self.savings)

    @cached_property
    def absorber(self) -> "Absorber":
        from gateway.learning.absorb.absorber import Absorber

        return Absorber(self.core, self.writer, self.memories, self.search, self.linker)

    @cached_property
    def linker(self) -> "Linker":
        from gateway.memories.linker import Linker

        return Linker(self.core, self.writer, self.search, self.clients)

    @cached_property
    def conflicts(self) -> "Conflicts":
        from gateway.memories.conflicts.resolution import Conflicts

        return Conflicts(self.core, self.writer, self.links)

    @cached_property
    def feedback(self) -> "Feedback":
        from gateway.memories.feedback import Feedback

        return Feedback(self.core)

    @cached_property
    def guides(self) -> "Guides":
        from gateway.learning.guides.practice import Guides

        return Guides(self.core, self.writer)

    @cached_property
    def tracker(self) -> "SessionTracker":
        from gateway.learning.sessions.tracker import SessionTracker

        return SessionTracker(self.core)

    @cached_property
    def sessions(self) -> "Sessions":
        from gateway.learning.sessions.lifecycle import Sessions

        return Sessions(self.core, self.tracker, self.writer, self.memories, self.briefings, self.search)

    @cached_property
    def review(self) -> "Review":
        from gateway.learning.review.reports import Review

        return Review(self.core, self.guides, self.sessions, self.tracker)

    @cached_property
    def suggestions(self) -> "Suggestions":
        from gateway.learning.suggestions.upkeep import Suggestions

        return Suggestions(self.core, self.memories, self.guides)

    @cached_property
    def activity(self) -> "Activity":
        from gateway.memories.activity import Activity

        return Activity(self.core, self.usage)

    @cached_property
    def browsing(self) -> "Browsing":
        from gateway.memories.browsing import Browsing

        return Browsing(self.core, self.reader)

    @cached_property
    def graph(self) -> "Graph":
        from gateway.memories.graph import Graph

        return Graph(self.core, self.reader)

    @cached_property
    def undo(self) -> "Undo":
        from gateway.memories.undo import Undo

        return Undo(self.core, self.writer)

    @cached_property
    def code(self) -> "Repositories":
        from gateway.codeindex.repositories import Repositories

        return Repositories(self.core)

    @cached_property
    def code_search(self) -> "CodeSearch":
        from gateway.codeindex.search import CodeSearch

        return CodeSearch(self.core, self.search)

    @cached_property
    def enrichment(self) -> "Enrichment":
        from gateway.codeindex.enrichment import Enrichment

        return Enrichment(self.core, self.search)

    @cached_property
    def savings(self) -> "Savings":
        from gateway.codeindex.savings import Savings

        return Savings(self.core)

    @cached_property
    def style(self) -> "Completions":
        from gateway.style.completions import Completions

        return Completions(self.core)

    @cached_property
    def training(self) -> "Training":
        from gateway.style.training import Training

        return Training(self.core)

    @cached_property
    def importer(self) -> "Importer":
        from gateway.transfer.importer import Importer

        return Importer(self.core, self.writer)

    @cached_property
    def exporter(self) -> "Exporter":
        from gateway.transfer.exporter import Exporter

        return Exporter(self.core)

    @cached_property
    def vault_edits(self) -> "VaultEdits":
        from gateway.vault.edits import VaultEdits

        return VaultEdits(self.core, self.writer, self.memories, self.curation)

    @cached_property
    def vault(self) -> "Vault":
        from gateway.vault.server import Vault

        return Vault(self.core, self.vault_edits)
