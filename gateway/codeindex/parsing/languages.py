"""Which files are indexed, and what each grammar calls a definition."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from gateway.codeindex.records import Kind


@dataclass(frozen=True)
class Grammar:
    package: str
    definitions: Mapping[str, Kind]
    imports: str
    """A query whose captures are what the file imports."""
    owners: Mapping[str, str] = field(default_factory=dict)
    """Nodes that only lend a name to what they hold, and the field with that name."""
    variables: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Nodes that bind a name to a value, and the fields with each."""
    entry: str = "language"


_JAVASCRIPT = Grammar(
    "tree_sitter_javascript",
    {
        "class_declaration": Kind.CLASS,
        "function_declaration": Kind.FUNCTION,
        "generator_function_declaration": Kind.FUNCTION,
        "method_definition": Kind.METHOD,
    },
    """
    (import_statement source: (string) @import)
    (export_statement source: (string) @import)
    (call_expression function: (import) arguments: (arguments (string) @import))
    (call_expression function: (identifier) @f arguments: (arguments (string) @import) (#eq? @f "require"))
    """,
    variables={
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "field_definition": ("property", "value"),
        "public_field_definition": ("name", "value"),
        "pair": ("key", "value"),
    },
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    package="tree_sitter_typescript",
    entry="language_typescript",
    definitions={
        **_JAVASCRIPT.definitions,
        "abstract_class_declaration": Kind.CLASS,
        "abstract_method_signature": Kind.METHOD,
        "method_signature": Kind.METHOD,
        "function_signature": Kind.FUNCTION,
        "interface_declaration": Kind.INTERFACE,
        "type_alias_declaration": Kind.TYPE,
        "enum_declaration": Kind.TYPE,
    },
    imports=_JAVASCRIPT.imports + "(import_require_clause source: (string) @import)",
    owners={"internal_module": "name"},
)

GRAMMARS = {
    "python": Grammar(
        "tree_sitter_python",
        {
            "class_definition": Kind.CLASS,
            "function_definition": Kind.FUNCTION,
            "type_alias_statement": Kind.TYPE,
        },
        """
        (import_statement name: [(dotted_name) @import (aliased_import name: (dotted_name) @import)])
        (import_from_statement module_name: (_) @import)
        """,
        variables={"assignment": ("left", "right")},
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": replace(_TYPESCRIPT, entry="language_tsx"),
    "go": Grammar(
        "tree_sitter_go",
        {
            "function_declaration": Kind.FUNCTION,
            "method_declaration": Kind.METHOD,
            "method_elem": Kind.METHOD,
            "type_spec": Kind.TYPE,
            "type_alias": Kind.TYPE,
            "const_spec": Kind.CONSTANT,
        },
        "(import_spec path: (_) @import)",
    ),
    "rust": Grammar(
        "tree_sitter_rust",
        {
            "function_item": Kind.FUNCTION,
            "function_signature_item": Kind.FUNCTION,
            "macro_definition": Kind.FUNCTION,
            "struct_item": Kind.TYPE,
            "enum_item": Kind.TYPE,
            "union_item": Kind.TYPE,
            "type_item": Kind.TYPE,
            "trait_item": Kind.INTERFACE,
            "const_item": Kind.CONSTANT,
            "static_item": Kind.CONSTANT,
        },
        """
        (use_declaration argument: [(scoped_identifier) (identifier)] @import)
        (use_declaration argument: [(scoped_use_list path: (_) @import) (use_as_clause path: (_) @import)])
        (use_declaration argument: (use_wildcard (_) @import))
        (extern_crate_declaration name: (_) @import)
        (mod_item name: (_) @import !body)
        """,
        owners={"impl_item": "type", "mod_item": "name"},
    ),
    "java": Grammar(
        "tree_sitter_java",
        {
            "class_declaration": Kind.CLASS,
            "record_declaration": Kind.CLASS,
            "enum_declaration": Kind.TYPE,
            "interface_declaration": Kind.INTERFACE,
            "annotation_type_declaration": Kind.INTERFACE,
            "method_declaration": Kind.METHOD,
            "constructor_declaration": Kind.METHOD,
        },
        "(import_declaration [(scoped_identifier) (identifier)] @import)",
        variables={"variable_declarator": ("name", "value")},
    ),
}

# Those with no grammar are indexed by their path alone.
_ENDINGS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "markdown": "md mdx",
    "c": "c h",
    "c++": "cc cpp cxx hh hpp",
    "c#": "cs",
    "ruby": "rb",
    "kotlin": "kt kts",
    "elixir": "ex exs",
    "haskell": "hs",
    "shell": "sh bash zsh ps1",
    "css": "css scss",
    "yaml": "yaml yml",
    **{
        name: name for name in ("php", "swift", "scala", "dart", "lua", "zig", "sql", "html", "vue", "svelte")
    },
    **{name: name for name in ("proto", "toml", "rst", "makefile", "dockerfile")},
}
_LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}


def language_of(path: str) -> str | None:
    name = PurePosixPath(path.lower())
    return _LANGUAGES.get(name.suffix[1:] or (name.name if name.name.endswith("file") else ""))
