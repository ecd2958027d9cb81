"""Builds every service on an open store. This is where objects are wired together."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.accounts.authentication import Authenticator
from gateway.accounts.clients import Clients
from gateway.accounts.oauth.server import OAuth
from gateway.accounts.sharing.shares import Shares
from gateway.accounts.signin.challenges import Challenges
from gateway.accounts.signin.methods import SignInMethods
from gateway.accounts.signin.openid import OpenId
from gateway.accounts.signin.passkeys import Passkeys
from gateway.accounts.signin.sessions import SignIn
from gateway.accounts.timezones import TimeZones
from gateway.accounts.users import Users
from gateway.codeindex import sql as code_sql
from gateway.codeindex.enrichment import Enrichment
from gateway.codeindex.projects import Projects
from gateway.codeindex.repositories import Repositories
from gateway.codeindex.savings import Savings
from gateway.codeindex.search import CodeSearch
from gateway.conversations.forgetting import Forgetting
from gateway.conversations.index.indexer import MessageIndexer
from gateway.conversations.read_log import ReadLog
from gateway.conversations.reader import ConversationReader
from gateway.conversations.recorder import Recorder
from gateway.conversations.saved_memories import SavedMemories
from gateway.conversations.search import ConversationSearch
from gateway.conversations.sql import sweeping as conversations_sql
from gateway.domain.times import Clock, system_clock
from gateway.learning.absorb.absorber import Absorber
from gateway.learning.briefings.builder import Briefings
from gateway.learning.briefings.reminders import Reminders
from gateway.learning.distilling import Distiller
from gateway.learning.guides.practice import Guides
from gateway.learning.review.reports import Review
from gateway.learning.sessions import sql as sessions_sql
from gateway.learning.sessions.lifecycle import Sessions
from gateway.learning.sessions.tracker import SessionTracker
from gateway.learning.suggestions import sql as suggestions_sql
from gateway.learning.suggestions.upkeep import Suggestions
from gateway.memories.activity import Activity
from gateway.memories.browsing import Browsing
from gateway.memories.bulk.service import Bulk
from gateway.memories.conflicts.detection import Detector
from gateway.memories.conflicts.resolution import Conflicts
from gateway.memories.curation import Curation
from gateway.memories.editing import Memories
from gateway.memories.feedback import Feedback
from gateway.memories.graph import Graph
from gateway.memories.handover import Handover
from gateway.memories.index.search import Search
from gateway.memories.linker import Linker
from gateway.memories.links import Links
from gateway.memories.purge import Purger
from gateway.memories.reader import Reader
from gateway.memories.undo import Undo
from gateway.memories.usage import Usage
from gateway.memories.writer import Writer
from gateway.monitoring.metrics import Metrics
from gateway.replication.backups.schedule import backup_jobs
from gateway.runtime.core import Core
from gateway.runtime.jobs import Job, running
from gateway.settings import Settings
from gateway.startup import Notify, open_core, to_stderr
from gateway.style import sql as style_sql
from gateway.style.completions import Completions
from gateway.style.training import Training
from gateway.transfer.exporter import Exporter
from gateway.transfer.file_import import FileImport
from gateway.transfer.importer import Importer
from gateway.transfer.uploads import Uploads
from gateway.vault.edits import VaultEdits
from gateway.vault.server import Vault


class Services:
    """Every service. A tool, page or command is handed the few that it uses, and not this object."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.search = search = Search(core)
        self.message_indexer = MessageIndexer(core, search)
        self.metrics = Metrics(core, search, self.message_indexer)
        self.tracker = SessionTracker(core)
        self.usage = Usage(core, on_use=self.tracker.note)
        self.reader = Reader(core, search, self.usage)

        self.clients = clients = Clients(core)
        self.authenticator = Authenticator(core, self.metrics)
        self.signin = SignIn(core, clients)
        self.methods = SignInMethods(core, clients)
        challenges = Challenges(core)
        self.passkeys = Passkeys(core, challenges, self.methods)
        self.openid = OpenId(core, challenges, self.methods)
        self.timezones = TimeZones(core)
        self.shares = Shares(core)
        self.writer = writer = Writer(core.clock)
        self.users = Users(core, clients, Handover(core, writer), scope_sizes=self.reader.scopes)
        self.oauth = OAuth(core, clients, scope_sizes=self.reader.scopes)

        self.detector = Detector(core, search, clients)
        self.memories = memories = Memories(core, writer, self.detector)
        self.links = Links(core, writer)
        self.linker = Linker(core, writer, search, clients)
        self.curation = Curation(core, writer)
        self.bulk = Bulk(core, writer, self.curation)
        self.conflicts = Conflicts(core, writer, self.links)
        self.feedback = Feedback(core)
        self.activity = Activity(core, self.usage)
        self.browsing = Browsing(core, self.reader)
        self.graph = Graph(core, self.reader, self.browsing)
        self.purger = Purger(
            core, [one.redact_stored for one in (sessions_sql, conversations_sql, code_sql, style_sql)]
        )

        self.recorder = Recorder(core)
        self.saved_memories = SavedMemories(core, writer)
        self.conversation_reads = ReadLog(core)
        self.conversations = ConversationReader(core, self.conversation_reads)
        self.conversation_search = ConversationSearch(
            core, search, self.message_indexer, self.conversation_reads
        )
        self.forgetting = Forgetting(core)
        self.undo = Undo(core, writer, sessions_sql, self.forgetting, suggestions_sql)

        self.code = Repositories(core)
        self.projects = Projects(core)
        self.code_search = CodeSearch(core, search)
        self.enrichment = Enrichment(core, search)
        self.savings = Savings(core, count_completions=style_sql.outcomes)
        self.style = Completions(core)
        self.training = Training(core)

        self.briefings = Briefings(core, search, self.usage, self.code_search, self.savings)
        self.reminders = Reminders(core, search, self.usage, self.briefings)
        self.absorber = Absorber(core, writer, memories, self.detector, self.linker)
        self.distiller = Distiller(core, self.saved_memories, self.conversation_reads)
        self.guides = Guides(core, writer)
        self.sessions = Sessions(core, self.tracker, writer, memories, self.briefings, search)
        self.review = Review(core, self.guides, self.sessions, self.tracker)
        self.suggestions = Suggestions(core, memories, self.guides)

        self.importer = Importer(core, writer)
        self.uploads = Uploads(
            core, clients, FileImport(core, self.importer, self.recorder, self.saved_memories)
        )
        self.exporter = Exporter(core)
        self.vault = Vault(core, VaultEdits(core, writer, memories, self.curation))

    def jobs(self) -> list[Job]:
        return [
            Job("last-seen", 30, self.authenticator.flush, flushes=True),
            Job("usage", 10, self.usage.flush, flushes=True),
            Job("sessions", 10, self.tracker.flush, flushes=True),
            Job("telemetry", 1, self.savings.flush, flushes=True),
            Job("conversation-reads", 10, self.conversation_reads.flush, flushes=True),
            Job("replacements", 2, self.detector.step),
            Job("linker", 30, self.linker.step),
            Job("read-log-retention", 3600, self.activity.prune),
            Job("conversation-read-retention", 3600, self.conversation_reads.prune),
            Job("uploads", 60, self.uploads.prune),
            Job("oauth-sweep", 3600, self.oauth.grants.sweep),
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the background work of a process that serves clients."""
        # These run models or upload the store, and must not hold up the others.
        code = Job("code", 1, self.enrichment.step)
        db, backups = self.core.db, backup_jobs(self.core)
        with (
            self.search.running(),
            self.message_indexer.running(),
            running(db, self.jobs()),
            running(db, [code]),
            running(db, backups),
            self.uploads.running(),
        ):
            yield


@contextmanager
def open_services(
    settings: Settings,
    *,
    clock: Clock = system_clock,
    serving: bool = False,
    alone: str | None = None,
    notify: Notify = to_stderr,
) -> Iterator[Services]:
    """Open the store as `open_core` does, and build the services on it."""
    with open_core(settings, clock=clock, serving=serving, alone=alone, notify=notify) as core:
        yield Services(core)
