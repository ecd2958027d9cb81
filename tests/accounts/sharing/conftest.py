import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.sharing import Team
from tests.support.site import _cheap_passwords, http, public_url, services, visit  # noqa: F401


@pytest.fixture
def team(services):  # noqa: F811
    return Team(services, "sam", "kim")
