import pytest

pytest.importorskip("tree_sitter")

from gateway.codeindex.parsing.outline import outline

PYTHON = '''#!/usr/bin/env python
"""Ships parcels."""
import os.path as p
from .rates import rate

LIMIT: int = 12345


class Depot(Base):
    """Holds parcels."""

    @cached
    async def ship(
        self,
        parcel: Parcel,  # never None
    ) -> bool:
        """Sends one."""
        def inner(): return "a private string"
        return rate(parcel)
'''
JAVASCRIPT = """// Copyright 2020 Someone

/** Ships parcels. */

import { rate } from "./rates.js";
const p = require("path");
/** Holds parcels. */
export class Depot extends Base {
  // Sends one.
  async ship(parcel) { const inner = () => "a private string"; return rate(parcel) }
}
export const weigh = (parcel) => 12345;
"""
TYPESCRIPT = """/** Ships parcels. */
import type { Rate } from "./rates";
export interface Parcel { weight: number }
/** Holds parcels. */
export abstract class Depot<T> {
  /**
   * Sends one.
   */
  @logged()
  ship(parcel: Parcel): boolean { return rate("a private string", 12345) }
}
"""
GO = """// Ships parcels.
package depot

import "example.com/post/rates"

const Limit = 12345

// Holds parcels.
type Depot struct{ open bool }

// Sends one.
func (d *Depot) ship(parcel Parcel) bool { return rates.rate("a private string") }
"""
RUST = """//! Ships parcels.
use crate::rates::{rate, Rate};
const LIMIT: u32 = 12345;

/// Holds parcels.
#[derive(Debug)]
pub struct Depot { open: bool }

impl<'a> Shipper for Depot<'a> {
    /// Sends one.
    fn ship(&self, parcel: Parcel) -> bool { rate("a private string") }
}
"""
JAVA = """/** Ships parcels. */
package post;
import post.rates.Rate;

/** Holds parcels. */
public class Depot {
    static final int LIMIT = 12345;
    /** Sends one. */
    public boolean ship(Parcel parcel) { return rate("a private string"); }
}
"""
CASES = {
    "python": (PYTHON, ("os.path", ".rates"), 13, "async def ship(self, parcel: Parcel) -> bool"),
    "javascript": (JAVASCRIPT, ("./rates.js", "path"), 10, "async ship(parcel)"),
    "typescript": (TYPESCRIPT, ("./rates",), 10, "ship(parcel: Parcel): boolean"),
    "tsx": (TYPESCRIPT, ("./rates",), 10, "ship(parcel: Parcel): boolean"),
    "go": (GO, ("example.com/post/rates",), 12, "func (d *Depot) ship(parcel Parcel) bool"),
    "rust": (RUST, ("crate::rates",), 11, "fn ship(&self, parcel: Parcel) -> bool"),
    "java": (JAVA, ("post.rates.Rate",), 9, "public boolean ship(Parcel parcel)"),
}


def named(text, language):
    return {definition.name: definition for definition in outline(text, language).definitions}


@pytest.mark.parametrize("language", CASES)
def test_an_outline_has_docs_imports_owners_and_signatures(language):
    text, imports, line, signature = CASES[language]
    found, definitions = outline(text, language), named(text, language)
    assert (found.doc, found.imports) == ("Ships parcels.", imports)
    assert definitions["Depot"].doc == "Holds parcels."
    ship = definitions["Depot.ship"]
    assert (ship.kind, ship.line, ship.signature, ship.doc) == ("method", line, signature, "Sends one.")
    assert "rate" in ship.uses.split()


@pytest.mark.parametrize("language", CASES)
def test_bodies_values_and_local_functions_are_left_out(language):
    found = outline(CASES[language][0], language)
    assert "a private string" not in repr(found)
    assert not any("12345" in definition.signature for definition in found.definitions)
    assert not any(definition.short_name == "inner" for definition in found.definitions)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "def before(): pass\n\ndef broken(a, [\n    x = {\n\ndef after(): pass\n"),
        ("javascript", "function before() {}\n\nfunction broken() { if (x) {\n\nfunction after() {}\n"),
        ("go", "package p\n\nfunc before() {}\n\nfunc broken( {\n\nfunc after() {}\n"),
        ("rust", "fn before() {}\n\nfn broken() { let x = (\n\nfn after() {}\n"),
    ],
)
def test_a_syntax_error_does_not_hide_its_neighbours(language, text):
    definitions = named(text, language)
    assert "before" in definitions
    assert definitions["after"].line == text.count("\n")


def test_nesting_deeper_than_the_stack_is_read():
    assert "f" in named("def f():\n    return " + "(" * 5000 + "x" + ")" * 5000, "python")


def test_functions_bound_to_names_are_definitions():
    text = "(function () {\n  function wrapped() {}\n})();\nexports.a = function () {};\nX.prototype.b = () => 1;"
    assert list(named(text, "javascript")) == ["wrapped", "a", "X.b"]


@pytest.mark.parametrize("language", CASES)
def test_a_body_gives_its_words_in_no_order_and_a_constant_gives_none(language):
    assert named(CASES[language][0], language)["Depot.ship"].words.endswith("private string")
    assert not named('LIMIT = "twelve parcels"', "python")["LIMIT"].words


def test_words_are_bounded_and_leave_out_what_looks_like_a_key():
    text = 'def f():\n    send("Zebra crossing xKjdEfLm a1b2c3", 404, 4111111111111111)  # apple\n'
    assert named(text, "python")["f"].words == "404 apple crossing zebra"
    many = " ".join(a + b + "x" for a in "abcdefghij" for b in "abcdefghij")
    assert len(named(f'def f(): return "{many}"', "python")["f"].words.split()) == 64


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("javascript", "module.exports = class Depot { ship() {} }", "class Depot, method Depot.ship"),
        ("javascript", "module.exports = (parcel) => 1", "function default"),
        ("javascript", "module.exports = { ship() {}, weigh: () => 1 }", "function ship, function weigh"),
        ("javascript", "const depot = { ship() {} }", "method depot.ship"),
        ("javascript", "export const depot = { ship() {} }", "constant depot, method depot.ship"),
        ("javascript", "Depot.prototype = { ship: function () {} }", "method Depot.ship"),
        ("javascript", "Depot.prototype.ship = function () {}", "method Depot.ship"),
        ("javascript", "const Button = forwardRef((props) => 1)", "function Button"),
        ("javascript", "const URL = require('url')", ""),
        ("javascript", "function f() { (() => { function local() {} })() }", "function f"),
        ("javascript", "class A { [Symbol.iterator]() { const local = () => 1 } }", "class A"),
        ("javascript", "(function (f) { f() })(function () { function ship() {} })", "function ship"),
        ("javascript", "!function () { function ship() {} }()", "function ship"),
        ("rust", "impl Write for &'a mut [u8] { fn write() {} }", "method u8.write"),
        ("java", "class A { static { int LOCAL = 1; } }", "class A"),
        ("go", "package p\nvar f = func() { const local = 1 }", ""),
    ],
)
def test_a_definition_has_the_name_that_its_users_know_and_locals_have_none(language, text, expected):
    assert ", ".join(f"{d.kind} {d.name}" for d in outline(text, language).definitions) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("javascript", "var a;\n\n/**\n * Sends one.\n */\n\nres.ship = function () {}"),
        ("javascript", "/** Sends one. */\nres.send =\nres.ship = function () {}"),
        ("typescript", "/** Sends one. */\n// @__NO_SIDE_EFFECTS__\nexport function ship() {}"),
        ("java", "interface A {\n/** <p>Sends {@code one}. */\nint SHIP = 1; }"),
    ],
)
def test_a_doc_comment_is_found_as_projects_write_it(language, text):
    assert outline(text, language).definitions[-1].doc == "Sends one."


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("javascript", "#!/usr/bin/env node\n// Ships parcels.\n\nrun()"),
        ("typescript", '/// <reference types="node" />\n\n// Ships parcels.\n\nrun()'),
        ("rust", "#![no_std]\n//! Ships parcels.\nfn f() {}"),
    ],
)
def test_a_preamble_does_not_hide_the_opening_comment(language, text):
    assert outline(text, language).doc == "Ships parcels."


def test_a_declaration_keeps_the_object_types_in_its_signature():
    signature = "ship(options: { fast: boolean }): void"
    assert named(f"interface A {{ {signature}; }}", "typescript")["A.ship"].signature == signature


def test_a_readme_gives_its_first_paragraph():
    assert outline("# Title\n\n![badge](x)\n\nShips parcels.\n\nMore.", "markdown").doc == "Ships parcels."
