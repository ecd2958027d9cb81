"""The migration that finds the actions in a log that 1.0.0 wrote."""

from gateway.db import changes, schema
from gateway.db.database import as_json

UNPIN = ("pin", {"pinned": False})
AUTOMATIC = ("link", {"target": "x", "type": "contradicts", "automatic": True})
LINK = ("link", {"target": "x", "type": "supports", "automatic": False})


def status(before, after, **more):
    return "status", {"before": before, "after": after, **more}


SUPERSEDED = status("active", "superseded", by="x")
ACTIONS = [
    [("add", {}), AUTOMATIC],
    [("add", {})],
    [("pin", {"pinned": True})],
    [("add", {"supersedes": ["a", "b"]}), UNPIN, UNPIN, SUPERSEDED, SUPERSEDED, AUTOMATIC],
    [LINK],
    [UNPIN, status("superseded", "trashed"), status("superseded", "trashed"), status("active", "trashed")],
    [status("trashed", "superseded"), status("trashed", "active")],
    [UNPIN, status("active", "trashed")],
    [status("trashed", "active")],
    [("retag", {"before": [], "after": ["a"]}), UNPIN],
    [status("active", "trashed")],
    [("add", {"supersedes": ["a"]})],
    [UNPIN, SUPERSEDED, LINK, LINK],
    [status("pending", "active"), UNPIN, SUPERSEDED],
    [SUPERSEDED],
]


def test_each_action_of_an_old_log_becomes_one_unit(services):
    rows = [
        (action * 2_000_000 + row * 200, name, as_json(detail))
        for action, logged in enumerate(ACTIONS)
        for row, (name, detail) in enumerate(logged)
    ]
    with services.core.db.rehearse() as tx:
        tx.script(
            "DELETE FROM changes; DROP INDEX changes_by_unit;"
            " ALTER TABLE changes DROP COLUMN unit; ALTER TABLE changes DROP COLUMN undo"
        )
        columns = "at, user_id, client_id, action, subject_id, detail"
        tx.many(f"INSERT INTO changes ({columns}) VALUES (?, 'user', 'client', ?, 'memory', ?)", rows)
        tx.script((schema.FOLDER / "0014_units_of_change.sql").read_text(encoding="utf-8"))
        units = {}
        for change in changes.since(tx, 0):
            units.setdefault(change.unit, []).append((change.action, change.detail))
    assert list(units.values()) == ACTIONS
