import pytest

from gateway.domain.records import MemoryType
from tests.support.vault import Vault


@pytest.fixture
def vault(tmp_path, services, owner):
    return Vault(tmp_path / "vault", services, owner)


@pytest.fixture
def port(vault):
    """A memory that has been synced, beside another."""
    vault.remember("Prefers British spelling.", type=MemoryType.PREFERENCE)
    memory = vault.remember("It is 8080.", title="Staging port", scope="projects/heron", tags=("infra",))
    vault.sync()
    return memory
