"""`backup`"""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.common import JsonOption, opened, print_json, say
from gateway.cli.config import current_settings
from gateway.cli.encryption import EncryptToOption, PassphraseOption, encryptor
from gateway.domain.errors import Invalid, NotFound


def command(
    file: Annotated[Path, typer.Argument(help="Where to write the backup.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    encrypt_to: EncryptToOption = None,
    passphrase: PassphraseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a consistent copy of the whole store, even while `serve` runs."""
    from gateway.db.sqlite import SqliteDatabase
    from gateway.replication.backups.snapshots import back_up
    from gateway.system.home import Home

    settings = current_settings()
    # A scheduled backup of the wrong folder must not succeed by making an empty store.
    if not (settings.database_url or settings.replica_url or Home(settings.home).store.exists()):
        raise NotFound(f"There is no store in {settings.home}. Name its folder with --home.")
    file = file.expanduser().absolute()
    encryption = encryptor(encrypt_to, passphrase)
    with opened() as core:
        if not isinstance(db := core.db, SqliteDatabase):
            raise Invalid("`backup` is for SQLite. With DATABASE_URL set, use PostgreSQL's pg_dump.")
        count = back_up(db, file, overwrite=force, encryptor=encryption)
    if as_json:
        print_json(
            {
                "file": str(file),
                "memories": count,
                "bytes": file.stat().st_size,
                "encrypted": bool(encryption),
            }
        )
    else:
        say(f"Backed up the store to {file}. Memories: {count}.")
        if encryption:
            say(
                f"It is encrypted. Without the {'passphrase' if passphrase else 'private key'}, nothing opens it."
            )
        else:
            say("It holds every user's notes unencrypted, and no usable token. --encrypt-to encrypts it.")
