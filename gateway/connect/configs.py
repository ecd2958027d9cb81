"""A config file that belongs to a person: changed in one step, backed up, and kept in its own encoding."""

import os
from itertools import count
from pathlib import Path

from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.text import decode, encode_like
from gateway.system import files

_LARGEST = 64 * 1024 * 1024


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._original = self._read()
        self.text = decode(self._original or b"", str(path))

    def write(self, text: str) -> Path | None:
        """Replace the text, and return the backup of the old file if there was one.

        Only the owner may read either, since they may hold a token.
        """
        if self._read() != self._original:
            raise Unavailable(f"{self.path} changed while it was being edited. Run the command again.")
        # Replacing a link would cut the file off from the dotfiles that it points into.
        target = self.path.resolve()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            backup = self._back_up(self._original) if self._original else None
            files.write(target, encode_like(self._original or b"", text))
        except OSError as error:
            raise Unavailable(
                f"Cannot write {self.path}: {error.strerror}. Check its owner and mode, and the free space."
            ) from None
        return backup

    def _read(self) -> bytes | None:
        try:
            if self.path.exists() and not (self.path.is_file() and self.path.stat().st_size <= _LARGEST):
                raise Invalid(f"{self.path} is not a config file of up to 64 MB. Check the path.")
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unavailable(
                f"Cannot read {self.path}: {error.strerror}. Check its owner and mode."
            ) from None

    def _back_up(self, data: bytes) -> Path:
        """Never over an earlier backup, which may be the only copy of the person's own version."""
        names = (f"{self.path.name}.bak{number or ''}" for number in count())
        backup = next(path for name in names if not os.path.lexists(path := self.path.with_name(name)))
        files.write(backup, data)
        return backup
