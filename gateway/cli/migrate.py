"""`migrate`"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import JsonOption, opened, print_json, print_table, say
from gateway.cli.progress import progress
from gateway.domain.errors import Invalid

if TYPE_CHECKING:
    from gateway.db.database import Database
    from gateway.system.home import Home

_SQLITE = "sqlite://"


def command(
    to: Annotated[
        str,
        typer.Option(
            metavar="URL",
            help="postgresql://…, sqlite:///path/memory.db, or sqlite for the home folder's own store.",
        ),
    ],
    as_json: JsonOption = False,
) -> None:
    """Copy the whole store to PostgreSQL, or back to SQLite."""
    from gateway.db.copying import transfer

    with opened(alone="A migration") as core, closing(_target(to, core.home)) as target:
        home = core.home
        with progress("Copying") as advance:
            counts = transfer(core.db, target, advance)
    if to.startswith("sqlite"):
        home.on_postgresql.unlink(missing_ok=True)
    if as_json:
        print_json({"tables": counts})
        return
    print_table(("table", "rows"), [row for row in counts.items() if row[1]])
    say(
        "Every table was compared with its original, which is unchanged. Vectors are rebuilt in the background."
    )
    if to.startswith("sqlite"):
        say(f"To use the copy, unset DATABASE_URL, and have it at {home.store}.")
    else:
        say(
            f"To use the copy, set DATABASE_URL to it, unset REPLICA_URL, and give each node a copy of {home.key}."
        )


def _target(url: str, home: "Home") -> "Database":
    from gateway.db.sqlite import SqliteDatabase
    from gateway.startup import open_postgres

    if url.startswith(("postgresql://", "postgres://")):
        return open_postgres(url)
    if url != "sqlite" and not url.startswith(_SQLITE + "/"):
        raise Invalid("--to must be postgresql://user@host/name, sqlite:///path/memory.db or sqlite.")
    path = home.store if url == "sqlite" else Path(url.removeprefix(_SQLITE))
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"Cannot make {path.parent}: {error.strerror}. Choose another path.") from None
    # The target may turn out to be a replicated store, which only Litestream may checkpoint.
    return SqliteDatabase(path, checkpoints=not path.exists())
