"""Shows an error to a person in a browser. Its message was written for a model or a terminal."""

import re

from markupsafe import Markup

from gateway.domain.errors import Unavailable

_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z])")
_FOR_A_TOOL = re.compile(r"`|\w=\S|--\w|\b(?:recall|remember|list_scopes|Ask the user|with id)\b")
_ID = re.compile(r"\b[0-7][0-9A-HJKMNP-TV-Z]{25}\b")


def explained(error: Exception | str) -> Markup:
    """Keep the cause, and leave out a remedy that names a tool or a command, since the page has buttons.

    Trouble with the store or the replica can only be mended at a terminal, so its remedy stays.
    """
    cause, *remedies = _SENTENCE_END.split(str(error))
    if not isinstance(error, Unavailable):
        remedies = [one for one in remedies if not _FOR_A_TOOL.search(one)]
    text = _ID.sub(lambda id: "another memory" if id.start() else "That memory", " ".join([cause, *remedies]))
    return with_code(re.sub(r"^[a-z_]+(?= )", lambda field: field[0].replace("_", " ").capitalize(), text))


def with_code(text: str) -> Markup:
    """Set what stands between backticks as code."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )
