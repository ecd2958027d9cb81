"""Outlines a source file with tree-sitter."""

import re
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib import import_module
from itertools import pairwise

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from gateway.codeindex.parsing.comments import (
    comment_above,
    docstring,
    opening_comment,
    opening_prose,
    text_of,
)
from gateway.codeindex.parsing.languages import GRAMMARS, Grammar
from gateway.codeindex.passages import plain_words
from gateway.codeindex.records import DOC_LENGTH, Definition, DefinitionKind

_FUNCTIONS = {"arrow_function", "function_expression", "generator_function", "lambda"}
# What these define is local, even when they have no name that is listed.
_CLOSED = _FUNCTIONS | {
    "class_static_block",
    "closure_expression",
    "compact_constructor_declaration",
    "func_literal",
    "lambda_expression",
    "method_definition",
    "static_initializer",
}
_STRINGS = {
    "interpreted_string_literal_content",
    "multiline_string_fragment",
    "raw_string_literal_content",
    "string_content",
    "string_fragment",
}
_NUMBERS = {"decimal_integer_literal", "int_literal", "integer", "integer_literal", "number"}
_MOST_WORDS = 64
_WRAPPERS = {
    "ambient_declaration",
    "assignment_expression",
    "const_declaration",
    "constant_declaration",
    "decorated_definition",
    "export_statement",
    "expression_statement",
    "field_declaration",
    "lexical_declaration",
    "type_declaration",
    "variable_declaration",
    "variable_declarator",
}
_VALUES = ("body", "value")
_NAME = re.compile(r"[\w$#.]+")
# After a blank line, an unindented line that closes nothing.
_TOP_LEVEL = re.compile(rb"(?<=\n\n)(?=[^\s})\]])")


@dataclass(frozen=True)
class Outline:
    doc: str = ""
    uses: str = ""
    imports: tuple[str, ...] = ()
    definitions: tuple[Definition, ...] = ()


def outline(text: str, language: str) -> Outline:
    if language not in GRAMMARS:
        return Outline(doc=opening_prose(text) if language == "markdown" else "")
    parser, imports = _tools(language)
    source = text.encode()
    root = parser.parse(source).root_node
    definitions, uses = _Reader(GRAMMARS[language], source).read(root)
    if root.has_error:
        definitions = _recovered(definitions, source, language)
    imported = sorted(QueryCursor(imports).captures(root).get("import", []), key=lambda node: node.start_byte)
    return Outline(
        doc=docstring(root) or opening_comment(root),
        uses=uses,
        imports=tuple(dict.fromkeys(text_of(node).strip("\"'`") for node in imported)),
        definitions=tuple(definitions),
    )


@cache
def _tools(language: str) -> tuple[Parser, Query]:
    grammar = GRAMMARS[language]
    compiled = Language(getattr(import_module(grammar.package), grammar.entry)())
    return Parser(compiled), Query(compiled, grammar.imports)


def _recovered(definitions: list[Definition], source: bytes, language: str) -> list[Definition]:
    """One open bracket can swallow the rest of a file, so each top-level part is also read alone."""
    by_line = {definition.line: definition for definition in definitions}
    starts = [0, *(match.start() for match in _TOP_LEVEL.finditer(source)), len(source)]
    lines_before = 0
    for start, end in pairwise(starts):
        part = source[start:end]
        root = _tools(language)[0].parse(part).root_node
        for found in _Reader(GRAMMARS[language], part, lines_before).read(root)[0]:
            if not root.has_error or found.line not in by_line:
                by_line[found.line] = found
        lines_before += part.count(b"\n")
    return [by_line[line] for line in sorted(by_line)]


@dataclass(frozen=True)
class _Mentions:
    identifiers: dict[str, None] = field(default_factory=dict)
    prose: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Found:
    node: Node
    kind: DefinitionKind
    name: str
    body: Node | None
    mentions: _Mentions


class _Reader:
    def __init__(self, grammar: Grammar, source: bytes, lines_before: int = 0) -> None:
        self._grammar = grammar
        self._source = source
        self._lines_before = lines_before

    def read(self, root: Node) -> tuple[list[Definition], str]:
        """The definitions, and the identifiers outside them. What a function defines is its own business."""
        found: list[_Found] = []
        outside = _Mentions()
        # A stack, since real files nest deeper than Python recurses.
        stack = [(root, "", outside, False)]
        while stack:
            node, owner, mentions, local = stack.pop()
            if node.type.endswith("identifier") and not node.child_count:
                mentions.identifiers[text_of(node)] = None
                continue
            if _is_prose(node, local):
                mentions.prose.append(text_of(node))
                continue
            if not local and (definition := self._recognise(node, owner)):
                found.append(definition)
                owner, mentions = definition.name, definition.mentions
                local = definition.kind in (DefinitionKind.FUNCTION, DefinitionKind.METHOD)
            elif not local and node.type in self._grammar.owners:
                owner = _joined(owner, _type_name(node.child_by_field_name(self._grammar.owners[node.type])))
            elif not local and (name := _object_name(node)):
                owner = _joined(owner, name)
            elif not local and node.type in _CLOSED:
                local = not _wraps_a_module(node)
            stack += [(child, owner, mentions, local) for child in reversed(node.named_children)]
        return [self._describe(definition) for definition in found], " ".join(outside.identifiers)

    def _recognise(self, node: Node, owner: str) -> _Found | None:
        if kind := self._grammar.definitions.get(node.type):
            name = text_of(node.child_by_field_name("name") or node.child_by_field_name("left"))
            name, body = (
                name.partition("[")[0],
                next(filter(None, map(node.child_by_field_name, _VALUES)), None),
            )
            if receiver := node.child_by_field_name("receiver"):
                owner = _type_name(receiver)
        elif fields := self._grammar.variables.get(node.type):
            name, body = text_of(node.child_by_field_name(fields[0])), node.child_by_field_name(fields[1])
            if name == "module.exports":
                name = text_of(body and body.child_by_field_name("name")) or "default"
            name = name.removeprefix("module.").removeprefix("exports.").replace(".prototype.", ".")
            kind, body = _bound_kind(node, name, body)
        elif node.type == "export_statement" and (value := node.child_by_field_name("value")):
            name = "default"
            kind, body = _bound_kind(value, name, value)
        if kind is None or not _NAME.fullmatch(name):
            return None
        if kind in (DefinitionKind.FUNCTION, DefinitionKind.METHOD):
            kind = (
                DefinitionKind.METHOD
                if (owner and not _in_namespace(node)) or "." in name
                else DefinitionKind.FUNCTION
            )
        return _Found(node, kind, _joined(owner, name), body, _Mentions())

    def _describe(self, found: _Found) -> Definition:
        node, whole = found.node, _with_wrappers(found.node)
        start = node.start_byte if whole.type == "decorated_definition" else whole.start_byte
        head = self._source[start : found.body.start_byte if found.body else node.end_byte].decode()
        if not found.body and not node.child_by_field_name("parameters"):
            head = head.partition("{")[0]
        name = node.child_by_field_name("name") or node
        doc = (found.body and docstring(found.body)) or comment_above(whole)
        short_name = found.name.rpartition(".")[2]
        return Definition(
            kind=found.kind,
            name=found.name,
            line=self._lines_before + name.start_point[0] + 1,
            signature=_one_line(head),
            doc=doc,
            uses=" ".join(use for use in found.mentions.identifiers if use != short_name),
            words=_bag(found.mentions.prose, doc),
            digest=sha256(self._source[whole.start_byte : whole.end_byte]).hexdigest()[:8],
        )


def _bound_kind(node: Node, name: str, value: Node | None) -> tuple[DefinitionKind | None, Node | None]:
    """What a variable is, if it is worth listing, and where its signature ends: a value is never kept."""
    if value is None or text_of(value.child_by_field_name("function")) == "require":
        return None, None
    value = _component(name, value) or value
    if value.type in _FUNCTIONS or value.type == "class":
        return (
            DefinitionKind.CLASS if value.type == "class" else DefinitionKind.FUNCTION,
            value.child_by_field_name("body"),
        )
    exported = node.type == "variable_declarator" and _with_wrappers(node).type == "export_statement"
    constant = name.isupper() and node.type != "pair"
    return (DefinitionKind.CONSTANT if constant or exported else None), value


def _component(name: str, value: Node) -> Node | None:
    """The function in `Button = forwardRef((props) => …)`."""
    arguments = value.child_by_field_name("arguments") if value.type == "call_expression" else None
    first = arguments.named_children[0] if arguments and arguments.named_children else None
    return first if first and first.type in _FUNCTIONS and name[:1].isupper() and not name.isupper() else None


def _object_name(node: Node) -> str:
    """`handlers` in `const handlers = { open() {} }`, or `Depot` in `Depot.prototype = { … }`."""
    if node.type != "object" or not (parent := node.parent):
        return ""
    target = next(filter(None, map(parent.child_by_field_name, ("name", "left", "key"))), None)
    name = text_of(target).removesuffix(".prototype").rpartition(".")[2]
    listed = _bound_kind(parent, name, node)[0] is not None
    return name if _NAME.fullmatch(name) and name != "exports" and not listed else ""


def _is_prose(node: Node, local: bool) -> bool:
    """A comment, a string that documents, or a literal in a function. Other literals are values."""
    if node.type in _STRINGS and not local:
        statement = node.parent and node.parent.parent
        return statement is not None and statement.type == "expression_statement"
    return node.type.endswith("comment") or (local and (node.type in _STRINGS or node.type in _NUMBERS))


def _bag(prose: list[str], doc: str) -> str:
    """The first words that the doc comment lacks. They are sorted, so that no sentence can be read back."""
    known = set(plain_words(doc[:DOC_LENGTH])) if prose else ()
    new = [word for word in dict.fromkeys(plain_words(" ".join(prose))) if word not in known]
    return " ".join(sorted(new[:_MOST_WORDS]))


def _with_wrappers(node: Node) -> Node:
    """The node with its `export`, `const` or decorators, unless it shares them with one before it."""
    while (parent := node.parent) and parent.type in _WRAPPERS:
        before = node.prev_sibling
        if before and (before.type in ("(", ",", "\n", ";") or before.type == node.type):
            break
        if parent.type.endswith("_declaration") and parent.children[-1].type == ")":
            break
        node = parent
    return node


def _in_namespace(node: Node) -> bool:
    body = _with_wrappers(node).parent
    return bool(body and body.parent and body.parent.type in ("mod_item", "internal_module"))


def _wraps_a_module(function: Node) -> bool:
    """`(function () { … })()`, in which older JavaScript defines everything."""
    parent = function.parent
    if parent and parent.type == "arguments" and parent.parent:  # The factory of a UMD module.
        callee = parent.parent.child_by_field_name("function")
        return callee is not None and callee.type in ("parenthesized_expression", "function_expression")
    return parent is not None and parent.type in ("parenthesized_expression", "call_expression")


def _type_name(node: Node | None) -> str:
    """`Store` from `(s *Store[T])`, `&'a db::Store<T>` or `Store`."""
    text = text_of(node)
    if node and node.type != "parameter_list":  # Rust's slices and references, such as `&'a mut [u8]`.
        text = re.sub(r"^(?:[&*\[\s]|'\w+|(?:mut|const)\b)+", "", text).partition(";")[0]
    names = re.findall(r"\w+", re.split(r"[<\[]", text)[0])
    return names[-1] if names else ""


def _one_line(head: str) -> str:
    lines = (re.split(r"(?:^|\s)(?:#|//) ", line, maxsplit=1)[0] for line in head.splitlines())
    text = " ".join(" ".join(lines).split())
    return text.replace("( ", "(").replace(", )", ")").replace(" )", ")").rstrip(" :;=")


def _joined(owner: str, name: str) -> str:
    return ".".join(filter(None, (owner, name)))
