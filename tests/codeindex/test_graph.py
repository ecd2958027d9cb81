import pytest

pytest.importorskip("tree_sitter")

from gateway.codeindex.graph import ImportGraph
from gateway.codeindex.parsing.languages import language_of
from gateway.codeindex.parsing.outline import outline
from gateway.codeindex.records import Module


def modules(files):
    return [
        Module(path=path, language=kind, digest="0" * 8, tokens=1, modified=0, **vars(outline(text, kind)))
        for path, text in files.items()
        for kind in [language_of(path)]
    ]


@pytest.mark.parametrize(
    ("path", "text", "user", "use"),
    [
        ("src/p/rates.py", "def rate(): ...", "src/p/a.py", "from p.rates import rate"),
        ("p/rates.py", "def rate(): ...", "p/q/a.py", "from ..rates import rate"),
        ("p/rates.py", "def rate(): ...", "p/a.py", "from . import rates\nrates.rate()"),
        ("p/rates.py", "def rate(): ...", "a.py", "from p import rates\nrates.rate()"),
        ("rates.py", "def rate(): ...", "q/a.py", "from p.rates import rate"),
        ("lib/rates.ts", "export function rate() {}", "app/a.ts", "import {rate} from '../lib/rates.js'"),
        ("lib/index.js", "export function rate() {}", "a.js", "const {x} = require('./lib'); rate()"),
        ("src/lib/r.ts", "export function rate() {}", "src/a.ts", "import {rate} from '@/lib/r'"),
        (
            "rates/r.go",
            "package r\nfunc Rate() {}\n",
            "a.go",
            'package a\nimport "x.io/m/rates"\nvar x = Rate\n',
        ),
        ("src/rates.rs", "pub fn rate() {}", "src/q/a.rs", "use crate::rates::rate;"),
        ("src/p/Rate.java", "class Rate {}", "src/q/A.java", "import p.Rate; class A {}"),
    ],
)
def test_an_import_leads_to_its_file_and_a_use_to_its_definition(path, text, user, use):
    found = modules({path: text, user: use})
    graph = ImportGraph(found)
    assert graph.imports[user] == [path]
    assert graph.users(path, found[0].definitions[0]) == [user]


def test_a_library_or_a_namesake_is_not_mistaken_for_ours():
    found = modules({"p/json.py": "def loads(): ...", "a.py": "import json\njson.loads()"})
    assert ImportGraph(found).users("p/json.py", found[0].definitions[0]) == []


def test_a_name_is_followed_through_a_package_that_passes_it_on():
    found = modules(
        {"p/r.py": "def rate(): ...", "p/__init__.py": "from .r import *", "a.py": "from p import rate"}
    )
    assert ImportGraph(found).users("p/r.py", found[0].definitions[0]) == ["a.py"]
