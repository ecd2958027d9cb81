"""The validated fields of todos, issues and sections. They live in a memory's metadata."""

from gateway.domain.errors import Invalid
from gateway.domain.records import MemoryType, Metadata, Scalar

_CHOICES = {
    "status": ("open", "closed"),
    "closed_reason": ("complete", "not_planned"),
    "priority": ("high", "medium", "low"),
    "severity": ("critical", "major", "minor"),
}
_DEFAULTS = {
    MemoryType.TODO: {"status": "open", "priority": "medium"},
    MemoryType.ISSUE: {"status": "open", "severity": "minor"},
}
_LABELS = {
    MemoryType.TODO: ("category",),
    MemoryType.ISSUE: ("category", "component"),
    MemoryType.SECTION: ("section", "subsection"),
}


def check_fields(type: MemoryType, metadata: Metadata) -> Metadata:
    """The metadata with its fields checked and their defaults filled in. Other keys pass through."""
    fields = dict(metadata)
    for name in _LABELS.get(type, ()):
        if name in fields:
            fields[name] = _label(name, fields[name])
    if type not in _DEFAULTS:
        return fields
    for name in _CHOICES.keys() & fields.keys():
        fields[name] = _choice(name, fields[name])
    fields = _DEFAULTS[type] | fields
    if fields["status"] == "closed":
        fields.setdefault("closed_reason", "complete")
    else:
        # Reopening inherits the closed version's metadata, and its reason no longer holds.
        fields.pop("closed_reason", None)
    return fields


def _choice(name: str, value: Scalar) -> str:
    choice = str(value).strip().lower().replace(" ", "_").replace("-", "_")
    if choice not in _CHOICES[name]:
        raise Invalid(f"metadata.{name} must be one of: {', '.join(_CHOICES[name])}.")
    return choice


def _label(name: str, value: Scalar) -> str:
    if isinstance(value, bool) or not str(value).strip():
        raise Invalid(f"metadata.{name} must be a short name. Give one, or leave the field out.")
    return str(value).strip()
