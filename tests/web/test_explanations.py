import pytest

from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.records import new_id
from gateway.web.explanations import explained


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (
            Invalid(f"{new_id()} is in the trash. Bring it back first: forget with undo=true."),
            "That memory is in the trash.",
        ),
        (
            Invalid("That client is revoked. Make one with `memory-gateway client add`."),
            "That client is revoked.",
        ),
        (Invalid("valid_until is <wrong>. Shorten it."), "Valid until is &lt;wrong&gt;. Shorten it."),
        (
            Unavailable("It is damaged. Run `doctor <b>`."),
            "It is damaged. Run <code>doctor &lt;b&gt;</code>.",
        ),
    ],
)
def test_an_error_is_shown_without_tool_text_or_backticks(error, shown):
    assert explained(error) == shown
