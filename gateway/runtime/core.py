"""What every service stands on."""

from dataclasses import dataclass

from gateway.db.database import Database
from gateway.domain.times import Clock
from gateway.models.language import LanguageModel
from gateway.runtime.address import Address
from gateway.safety.cleaning import Clean, Cleaner
from gateway.safety.drafts import clean_scope
from gateway.settings import Settings
from gateway.system.home import Home


@dataclass(frozen=True, kw_only=True)
class Core:
    settings: Settings
    home: Home
    db: Database
    clock: Clock
    cleaner: Cleaner
    address: Address
    language_model: LanguageModel | None = None
    serving: bool = False
    """Whether this process is `serve`."""

    @property
    def unreplicated(self) -> str | None:
        """What the answer to a change must add while the replica is behind."""
        return "This is saved here, but not yet replicated." if self.db.replica.behind else None

    def scope(self, text: str) -> Clean:
        """A scope as a caller wrote it, in its stored form."""
        return clean_scope(self.cleaner, text)
