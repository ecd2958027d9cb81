from tests.support.browser import browser, page  # noqa: F401
from tests.support.site import _cheap_passwords, app, http, person, public_url, services, visit  # noqa: F401
