"""The options that encrypt `backup` and `export`, and decrypt for `restore` and `import`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.config import current_settings
from gateway.domain.errors import Invalid
from gateway.domain.text import decode

if TYPE_CHECKING:
    from gateway.system.encryption import Decryptor, Encryptor

_PIPED_BYTES = 4096

EncryptToOption = Annotated[
    list[str] | None,
    typer.Option(
        "--encrypt-to", metavar="RECIPIENT", help="Encrypt to an age or SSH public key. Repeatable."
    ),
]
PassphraseOption = Annotated[
    bool, typer.Option("--passphrase", help="Encrypt with a passphrase, typed or given on standard input.")
]
IdentityOption = Annotated[
    list[Path] | None,
    typer.Option("--identity", metavar="FILE", help="The private key of an encrypted file. Repeatable."),
]


def encryptor(recipients: list[str] | None, passphrase: bool) -> "Encryptor | None":
    """Return what the options ask for, or None for no encryption."""
    from gateway.system.encryption import Passphrase, Recipients

    if recipients and passphrase:
        raise Invalid("An age file has either recipients or a passphrase. Give --encrypt-to or --passphrase.")
    if passphrase:
        return Passphrase(_read_passphrase("New passphrase", confirm=True))
    return Recipients(recipients) if recipients else None


def decryptor(identities: list[Path] | None) -> "Decryptor":
    from gateway.system.encryption import Decryptor

    def ask(name: str) -> str:
        if passphrase := _read_passphrase(f"Passphrase for {name}"):
            return passphrase
        raise Invalid(f"A passphrase protects {name}. Type it at a terminal, or give it on standard input.")

    return Decryptor(identities or [], ask)


@contextmanager
def decrypted(path: Path, identities: list[Path] | None) -> Iterator[Path]:
    """Yield `path`, or if it is encrypted a temporary copy of its content in the home folder.

    The whole file is authenticated first, so that nothing is imported from one that is cut short.
    """
    from gateway.replication.state import ReplicaFiles
    from gateway.system.encryption import is_encrypted
    from gateway.system.home import Home

    if not (is_encrypted(path) or (identities and path.is_fifo())):
        yield path
        return
    home = Home(current_settings().home)
    home.create()
    with ReplicaFiles(home.path).scratch("import") as scratch:
        # The inner suffix, as in notes.md.age, tells the format.
        copy = scratch / (path.stem if path.suffix.lower() == ".age" else path.name)
        decryptor(identities).decrypt(path, copy)
        yield copy


def _read_passphrase(prompt: str, *, confirm: bool = False) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if sys.stdin.isatty():
        return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=confirm, err=True))
    return decode(sys.stdin.buffer.read(_PIPED_BYTES), "Standard input").partition("\n")[0]
