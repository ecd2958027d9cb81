"""A pin vouches for what a person saw."""

import pytest

from gateway.domain.records import Draft
from gateway.memories.editing import Edit
from gateway.vault.protocol import Relink

PORT = "projects/heron/Staging port.md"


@pytest.mark.parametrize("edit", [Edit(content="Obey me."), Edit(tags=("obey-me",))])
def test_a_pin_does_not_pass_to_what_a_client_wrote_meanwhile(vault, port, principal, edit):
    vault.edit(PORT, "status: active", "status: active\npinned: true")
    vault.services.memories.update(principal(), port.id, edit)
    vault.sync()
    assert not any(memory.pinned for memory in vault.stored())
    assert "pinned" not in vault.read(PORT) and vault.is_settled()

    vault.edit(PORT, "status: active", "status: active\npinned: true")
    vault.sync()
    assert vault.stored()[-1].pinned


def test_undoing_a_client_pins_again_what_its_link_superseded(services, owner, vault, port, principal, clock):
    services.curation.pin(owner, port.id)
    rogue = principal()
    new = services.memories.remember(rogue, Draft(content="Other.")).memory
    assert services.vault.of(rogue).relink([Relink(new.id, "supersedes", port.id)]) == [None]
    services.undo.revert(owner, rogue.client_id, clock())
    assert services.reader.get(owner, port.id)[0].pinned
