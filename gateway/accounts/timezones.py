"""Each user's own time zone."""

from gateway.accounts import policy
from gateway.accounts.sql import users
from gateway.domain.principal import Principal
from gateway.domain.zones import zone_name
from gateway.runtime.core import Core


class TimeZones:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def default(self) -> str:
        """The zone of a user who has chosen none."""
        return self._core.settings.timezone

    def chosen(self, person: Principal) -> str | None:
        with self._core.db.read() as tx:
            return users.timezone(tx, person.user_id)

    def choose(self, person: Principal, name: str | None) -> str:
        """Set the zone, or with None follow the default again. Returns the name of the zone now in force."""
        policy.require_person(person)
        checked = None if name is None else self._core.cleaner.clean(zone_name(name))
        with self._core.db.write() as tx:
            users.set_timezone(tx, person.user_id, checked)
        return checked or self.default
