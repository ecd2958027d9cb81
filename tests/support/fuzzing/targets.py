"""What every group of targets has: a store, a folder, a client with every right, and things to close."""

from contextlib import ExitStack

from gateway.domain import limits
from gateway.domain.principal import Grant
from gateway.mcp.calls import UNEXPECTED, call_tool
from tests.support.access import EVERYTHING
from tests.support.replies import Reply


class Targets(ExitStack):
    NAMES = ()
    INPUTS_IN_A_TEST = 100

    def __init__(self, services, folder):
        super().__init__()
        self._services, self._folder, self._owner = services, folder, services.clients.person()
        self._caller = services.clients.add(self._owner, "fuzzer", Grant(**EVERYTHING)).client.principal()

    def _call(self, tool, arguments, by=None):
        reply = Reply.of(call_tool(self._services, by or self._caller, tool, arguments))
        assert reply.text != UNEXPECTED, tool
        assert len(reply.text) < limits.REPLY_CHARACTERS
        reply.text.encode()
        return reply
