from pathlib import Path

import anyio
import pytest
from mcp_types import ErrorData, JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from gateway.connect.project import Project
from gateway.connect.workspace import Workspace
from gateway.domain.scopes import PROJECT

CHANGED = JSONRPCNotification(jsonrpc="2.0", method="notifications/roots/list_changed")


def prepare(workspace, method, **params):
    return anyio.run(workspace.prepare, JSONRPCRequest(jsonrpc="2.0", id=1, method=method, params=params))


def project_after(answers):
    """`answers` is given two questions, asked in a row, and gives what the client sends back."""
    workspace = Workspace(Path("working"), lambda folder: Project(folder.name))
    prepare(workspace, "initialize", capabilities={"roots": {}})

    async def converse():
        for answer in answers(workspace.question_after(CHANGED).id, workspace.question_after(CHANGED).id):
            workspace.hear(answer)
        call = JSONRPCRequest(jsonrpc="2.0", id=1, method="tools/call", params={"name": "get_context"})
        return (await workspace.prepare(call)).params["_meta"][PROJECT]

    return anyio.run(converse)


def roots(id, value):
    return JSONRPCResponse(jsonrpc="2.0", id=id, result={"roots": value})


def test_a_late_answer_to_an_earlier_question_is_ignored():
    new, old = [{"uri": "file:///new"}], [{"uri": "file:///old"}]
    assert project_after(lambda first, second: [roots(second, new), roots(first, old)]) == "new"


@pytest.mark.parametrize(
    "value", [None, [], [1], [{"uri": "https://x/y"}], [{"uri": "file://[/"}], [{"uri": "file:///a%00"}]]
)
def test_roots_that_name_no_folder_leave_the_working_folder(value):
    assert project_after(lambda first, second: [roots(second, value)]) == "working"


def test_so_do_a_refusal_and_silence(monkeypatch):
    monkeypatch.setattr("gateway.connect.workspace._ANSWER_SECONDS", 0)
    error = ErrorData(code=-32601, message="No.")
    assert project_after(lambda _, second: [JSONRPCError(jsonrpc="2.0", id=second, error=error)]) == "working"
    assert project_after(lambda *_: []) == "working"


def test_a_client_without_roots_is_not_asked_and_recall_names_no_project():
    workspace = Workspace(Path("working"), lambda folder: Project(folder.name))
    prepare(workspace, "initialize", capabilities={})
    assert workspace.question_after(CHANGED) is None
    assert prepare(workspace, "tools/call", name="recall").params == {"name": "recall"}
