"""Chat history: searching, reading and forgetting it, and saving a message as a memory."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from starlette.responses import Response

from gateway.conversations.forgetting import Forgetting
from gateway.conversations.read_log import ReadLog
from gateway.conversations.reader import ConversationReader
from gateway.conversations.search import ConversationSearch
from gateway.conversations.sql.rows import Selection
from gateway.domain.errors import Invalid, NotFound
from gateway.web.dashboard.editing import MemoryForm
from gateway.web.dashboard.view import Routes, View

_PAGE = 50
_RESULTS = 25
_PREVIEWED = 10


@dataclass(frozen=True)
class ConversationPages:
    reader: ConversationReader
    reads: ReadLog
    search: ConversationSearch
    forgetting: Forgetting

    def routes(self) -> Routes:
        return [
            ("GET", "/conversations", self.listing),
            ("GET", "/conversations/forget", self.preview),
            ("POST", "/conversations/forget", self.forget),
            ("GET", "/conversations/{id}", self.read),
            ("GET", "/conversations/{id}/save", self.save),
        ]

    def listing(self, view: View) -> Response:
        person, selection, end = view.person, _selection(view.asked), view.skipped + _RESULTS
        total = sum(count for count, _ in self.reader.totals(person, selection).values())
        if text := view.asked("q"):
            page = self.search.find(person, text, selection, _RESULTS, view.asked("cursor") or None)
            hits, conversations, more = page.hits, [], page.more
        else:
            hits, more = [], end < total
            conversations = self.reader.newest(person, selection, _RESULTS, view.skipped)
        return view.show(
            "conversations",
            hits=hits,
            conversations=conversations,
            total=total,
            cursor=end if more else None,
            sources=self.reader.totals(person),
            scopes=self.reader.scopes(person),
        )

    def preview(self, view: View) -> Response:
        selection = _selection(view.asked)
        return view.show(
            "conversations_forget",
            selection=selection,
            preview=self.forgetting.preview(view.person, selection),
            latest=self.reader.newest(view.person, selection, _PREVIEWED),
        )

    def forget(self, view: View) -> Response:
        """There is no trash, so it goes ahead only if as many messages would go as the person was told."""
        selection = _selection(view.sent)
        if view.sent("messages") != str(self.forgetting.preview(view.person, selection).messages):
            raise Invalid("These conversations have changed since the preview, so nothing was forgotten.")
        self.forgetting.forget(view.person, selection)
        return view.go("/conversations", "chats-forgotten")

    def save(self, view: View) -> Response:
        """The form for a new memory, filled in from a message, to be cut down to what is worth keeping."""
        conversation, position = self.reader.find(view.person, view.id)
        for message in self.reader.messages(view.person, conversation, position or 1, 1):
            origin = {"conversation": conversation.id, "message": message.id, "position": message.position}
            form = MemoryForm(message.content, scope=conversation.scope, metadata=json.dumps(origin))
            return view.show(
                "edit", form=form, memory=None, race=None, scopes=self.reader.scopes(view.person)
            )
        raise NotFound("That message was forgotten.")

    def read(self, view: View) -> Response:
        """The page that holds position `around`. A message's id stands for its position."""
        conversation, position = self.reader.find(view.person, view.id)
        if not re.fullmatch(r"[0-9]{0,9}", view.asked("around")):
            raise Invalid("That page of the conversation does not exist. Open it from its start.")
        around = min(max(int(view.asked("around") or position or 1), 1), conversation.last_position)
        first = around - (around - 1) % _PAGE
        messages = self.reader.messages(view.person, conversation, first, _PAGE)
        return view.show(
            "conversation",
            conversation=conversation,
            messages=[message for message in messages if message.position < first + _PAGE],
            earlier=first - 1,
            later=first + _PAGE if first + _PAGE <= conversation.last_position else None,
            reads=self.reads.latest(view.person, conversation_id=conversation.id),
        )


def _selection(field: Callable[[str], str]) -> Selection:
    ids = (field("id"),) if field("id") else ()
    return Selection(ids=ids, scope=field("scope") or None, source=field("source") or None)
