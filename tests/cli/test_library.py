import json

import pytest
import typer
from typer.testing import CliRunner

from gateway.cli.library import command
from gateway.domain.errors import NotFound


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def library(services, principal, call):
    for text in ("The port is 1.", "The port is 2.", "Ola keeps bees.", "Ola keeps the bees outside."):
        call(principal(), "remember", content=text)
    app = typer.Typer()
    app.command()(command)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_with_no_topic_it_reports_everything(library):
    text = library()
    for expected in ("Totals", "Projects", "Audit", "A changed number", "These two say nearly the same."):
        assert expected in text
    report = json.loads(library("--json"))
    assert len(report["memories"]) == report["totals"][0]["active"] == 4
    assert report["conflicts"][0]["new"]["content"] == "The port is 2."


def test_a_topic_gives_only_its_part(library):
    assert json.loads(library("AUDIT", "--json")).keys() == {"audit"}


@pytest.mark.parametrize(("flag", "left"), [("--accept", 3), ("--dismiss", 4)])
def test_a_suggestion_is_answered_by_its_id(library, flag, left):
    (suggestion,) = json.loads(library("suggestions", "--json"))["suggestions"]
    library(flag, suggestion["id"])
    report = json.loads(library("--json"))
    assert (report["suggestions"], len(report["memories"])) == ([], left)
    with pytest.raises(NotFound):
        library(flag, "merge-0")
