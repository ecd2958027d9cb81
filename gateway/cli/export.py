"""`memory-gateway export`."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from gateway.cli.common import JsonOption, UserOption, as_person, print_json, say, warn
from gateway.cli.encryption import EncryptToOption, PassphraseOption, encryptor
from gateway.cli.progress import counted, progress
from gateway.domain.errors import Invalid
from gateway.system import files

if TYPE_CHECKING:
    from collections.abc import Iterable

    from gateway.conversations.records import ConversationRecord
    from gateway.system.encryption import Encryptor
    from gateway.transfer.bundle import Bundle
    from gateway.vault.server import VaultView


class Format(StrEnum):
    JSONL = "jsonl"
    VAULT = "vault"


def command(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="The file, `-` for standard output, or the vault's folder.")
    ],
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="jsonl loses nothing. vault is a folder of Markdown.")
    ] = Format.JSONL,
    encrypt_to: EncryptToOption = None,
    passphrase: PassphraseOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export one user's memories, with versions, links, trash, guides, sessions and chats, and no credentials."""
    if format is Format.VAULT and (encrypt_to or passphrase):
        raise Invalid("A vault is a folder, and cannot be encrypted. Leave --format out to get one file.")
    encryption = encryptor(encrypt_to, passphrase)
    with as_person(user, "vault" if format is Format.VAULT else "cli") as (services, person):
        if format is Format.VAULT:
            _vault(services.vault.of(person), path.expanduser(), as_json)
        else:
            chats = services.conversations
            count = sum(conversations for conversations, _ in chats.totals(person).values())
            _jsonl(
                services.exporter.bundle(person),
                chats.records(person),
                count,
                path.expanduser(),
                encryption,
                as_json,
            )


def _jsonl(
    bundle: "Bundle",
    chats: "Iterable[ConversationRecord]",
    conversations: int,
    path: Path,
    encryption: "Encryptor | None",
    as_json: bool,
) -> None:
    from gateway.system.encryption import ChunkReader
    from gateway.transfer import jsonl

    def write(file: BinaryIO) -> None:
        lines = (line.encode() for line in jsonl.write(bundle, chats))
        if encryption:
            encryption.encrypt(ChunkReader(lines), file)
        else:
            file.writelines(lines)

    if str(path) == "-":
        write(sys.stdout.buffer)
        return
    _save(path, write)
    memories, links, sessions = len(bundle.entries), len(bundle.relations), len(bundle.sessions)
    if as_json:
        print_json(
            {
                "path": str(path),
                "memories": memories,
                "links": links,
                "sessions": sessions,
                "conversations": conversations,
            }
        )
    else:
        counts = (
            counted(memories, "memory", "memories"),
            counted(links, "link"),
            counted(sessions, "session"),
            *([counted(conversations, "conversation")] if conversations else []),
        )
        say(f"Exported {', '.join(counts)} to {path}{', encrypted' if encryption else ''}.")


def _vault(view: "VaultView", path: Path, as_json: bool) -> None:
    from gateway.vault.sync import Sync

    with progress("Exporting") as show:
        report = Sync(path, view).export(show)
    for line in [*report.notes, *map(str, report.problems)]:
        warn(line)
    if as_json:
        print_json({"path": str(path), "written": report.written})
    else:
        say(f"Wrote {counted(report.written, 'file')} in {path}.")
    if report.problems:
        raise typer.Exit(1)


def _save(path: Path, write: Callable[[BinaryIO], None]) -> None:
    """An earlier export is replaced only by a whole one."""
    from gateway.transfer.peers.tables import SQLITE_MAGIC

    try:
        if path.is_dir():
            raise Invalid(f"{path} is a folder. Name a file, or add `--format vault`.")
        if path.exists() and not path.is_file():  # A pipe or a device.
            with path.open("wb") as file:
                write(file)
            return
        if path.exists():
            with path.open("rb") as old:
                if old.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC:
                    raise Invalid(f"{path} is a database, and was not replaced. Name another file.")
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        files.write(target, write, mode=0o666)
    except OSError as error:
        raise Invalid(f"{path} cannot be written ({error.strerror}). Check the path and the disk.") from None
