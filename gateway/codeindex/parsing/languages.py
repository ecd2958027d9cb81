"""Which files are indexed, and what each grammar calls a definition."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from gateway.codeindex.records import DefinitionKind


@dataclass(frozen=True)
class Grammar:
    package: str
    definitions: Mapping[str, DefinitionKind]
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
        "class_declaration": DefinitionKind.CLASS,
        "function_declaration": DefinitionKind.FUNCTION,
        "generator_function_declaration": DefinitionKind.FUNCTION,
        "method_definition": DefinitionKind.METHOD,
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
        "abstract_class_declaration": DefinitionKind.CLASS,
        "abstract_method_signature": DefinitionKind.METHOD,
        "method_signature": DefinitionKind.METHOD,
        "function_signature": DefinitionKind.FUNCTION,
        "interface_declaration": DefinitionKind.INTERFACE,
        "type_alias_declaration": DefinitionKind.TYPE,
        "enum_declaration": DefinitionKind.TYPE,
    },
    imports=_JAVASCRIPT.imports + "(import_require_clause source: (string) @import)",
    owners={"internal_module": "name"},
)

GRAMMARS = {
    "python": Grammar(
        "tree_sitter_python",
        {
            "class_definition": DefinitionKind.CLASS,
            "function_definition": DefinitionKind.FUNCTION,
            "type_alias_statement": DefinitionKind.TYPE,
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
            "function_declaration": DefinitionKind.FUNCTION,
            "method_declaration": DefinitionKind.METHOD,
            "method_elem": DefinitionKind.METHOD,
            "type_spec": DefinitionKind.TYPE,
            "type_alias": DefinitionKind.TYPE,
            "const_spec": DefinitionKind.CONSTANT,
        },
        "(import_spec path: (_) @import)",
    ),
    "rust": Grammar(
        "tree_sitter_rust",
        {
            "function_item": DefinitionKind.FUNCTION,
            "function_signature_item": DefinitionKind.FUNCTION,
            "macro_definition": DefinitionKind.FUNCTION,
            "struct_item": DefinitionKind.TYPE,
            "enum_item": DefinitionKind.TYPE,
            "union_item": DefinitionKind.TYPE,
            "type_item": DefinitionKind.TYPE,
            "trait_item": DefinitionKind.INTERFACE,
            "const_item": DefinitionKind.CONSTANT,
            "static_item": DefinitionKind.CONSTANT,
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
            "class_declaration": DefinitionKind.CLASS,
            "record_declaration": DefinitionKind.CLASS,
            "enum_declaration": DefinitionKind.TYPE,
            "interface_declaration": DefinitionKind.INTERFACE,
            "annotation_type_declaration": DefinitionKind.INTERFACE,
            "method_declaration": DefinitionKind.METHOD,
            "constructor_declaration": DefinitionKind.METHOD,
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
