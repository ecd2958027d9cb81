"""The dashboard's route table, which hands each group of pages the services that it uses."""

from starlette.routing import BaseRoute

from gateway.app import Services
from gateway.mcp.calls import tool_caller
from gateway.web.dashboard.account import AccountPages
from gateway.web.dashboard.activity import ActivityPages
from gateway.web.dashboard.asking import AskingPage
from gateway.web.dashboard.bulk import BulkPages
from gateway.web.dashboard.clients import ClientLookup, ClientPages
from gateway.web.dashboard.conversations import ConversationPages
from gateway.web.dashboard.editing import EditingPages
from gateway.web.dashboard.graph import GraphPages
from gateway.web.dashboard.inbox import InboxPages
from gateway.web.dashboard.memories import MemoryPages
from gateway.web.dashboard.overview import OverviewPage
from gateway.web.dashboard.pairs import PairPage
from gateway.web.dashboard.sharing import SharingPages
from gateway.web.dashboard.todos import TodoPage
from gateway.web.dashboard.transfer import TransferPages
from gateway.web.dashboard.users import UserPages
from gateway.web.dashboard.view import Layout, route
from gateway.web.pages import static_files
from gateway.web.sessions import SessionGate


def routes(s: Services) -> list[BaseRoute]:
    """Every page is behind sign-in."""
    core = s.core
    gate = SessionGate(s.signin, core.address)
    layout = Layout(core.clock, s.browsing, s.conflicts, s.shares, s.activity, lambda: core.unreplicated)
    lookup = ClientLookup(s.clients, s.authenticator)
    pages = [
        *OverviewPage(s.browsing, s.reader, lookup, s.guides, s.sessions, core.settings).routes(),
        # Editing comes before memories, or /memories/new would be read as an id.
        *EditingPages(s.memories, s.reader, s.curation, s.links, s.bulk).routes(),
        *BulkPages(s.bulk, s.browsing, s.reader).routes(),
        *MemoryPages(s.reader, s.browsing, s.links, s.activity, s.clients).routes(),
        *TodoPage(s.browsing, s.reader).routes(),
        *ConversationPages(
            s.conversations, s.conversation_reads, s.conversation_search, s.forgetting
        ).routes(),
        *TransferPages(s.uploads, s.exporter, s.conversations, s.reader).routes(),
        *PairPage(s.conflicts).routes(),
        *GraphPages(s.graph, s.reader, s.links).routes(),
        *InboxPages(s.curation, s.browsing, s.conflicts, s.suggestions).routes(),
        *ClientPages(s.clients, lookup, s.activity, s.reader, core.settings, core.address).routes(),
        *AskingPage(lookup, s.clients, tool_caller(s), s.briefings, s.reader).routes(),
        *ActivityPages(s.activity, s.conversation_reads, s.undo, s.clients, lookup, core.settings).routes(),
        *SharingPages(s.shares, s.reader, s.activity, s.undo).routes(),
        *AccountPages(gate, s.methods, s.passkeys, s.openid, s.timezones).routes(),
        *UserPages(s.users).routes(),
    ]
    return [static_files(), *(route(gate, layout, *page) for page in pages)]
