"""HTML pages: one template environment, and the headers that every page carries."""

import mimetypes
import secrets
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from gateway.web.explanations import explained, with_code

_STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)
PRIVATE = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # With no-referrer, a browser would send `Origin: null` on our own forms.
    "Referrer-Policy": "same-origin",
}


@cache
def _static_path() -> str:
    """It changes with any file, so that after an upgrade no browser keeps an old script or one it imports."""
    files = b"".join(path.read_bytes() for path in sorted(_STATIC.iterdir()))
    return f"/static/{sha256(files).hexdigest()[:8]}"


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["static"] = lambda name: f"{_static_path()}/{name}"
templates.globals["once"] = lambda: secrets.token_urlsafe(12)
templates.filters |= {"explained": explained, "with_code": with_code}


def page(
    template: str, context: Mapping[str, object], *, status: int = 200, form_action: Sequence[str] = ()
) -> HTMLResponse:
    """Render a template. `form_action` names other sites to which the page's forms may redirect."""
    html = templates.get_template(template).render(context)
    response = HTMLResponse(html, status, headers=PRIVATE)
    set_content_policy(response, form_action)
    return response


def set_content_policy(response: Response, form_action: Sequence[str]) -> None:
    response.headers["Content-Security-Policy"] = " ".join([_POLICY, *form_action])


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303, headers=PRIVATE)


def static_files() -> Mount:
    """Styles and scripts hold nothing private, and the sign-in page needs them."""
    # On Windows the registry decides otherwise, and may say text/plain, which a browser will not run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    return Mount("/static/{version}", StaticFiles(directory=_STATIC))
