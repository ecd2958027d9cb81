"""Reading a conversation, where a citation or a distilled fact leads."""

import re
from dataclasses import dataclass

from starlette.responses import Response

from gateway.conversations.read_log import ReadLog
from gateway.conversations.reader import ConversationReader
from gateway.domain.errors import Invalid
from gateway.web.dashboard.view import Routes, View

_PAGE = 50


@dataclass(frozen=True)
class ConversationPages:
    reader: ConversationReader
    reads: ReadLog

    def routes(self) -> Routes:
        return [("GET", "/conversations/{id}", self.read)]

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
