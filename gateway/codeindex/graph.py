"""Which files import which, and which use each definition.

Names are matched, not resolved by a compiler: a use counts when the user can see the file that defines
the name, by importing it directly or through a file that does, or by sharing its package.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from gateway.codeindex.records import Definition, Module

_FOLDER_FILES = ("__init__", "index", "mod", "lib")
_SHARED_PACKAGES = ("go", "java")


class ImportGraph:
    def __init__(self, modules: Sequence[Module]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._packages: dict[str, list[str]] = defaultdict(list)
        for module in modules:
            self._register(module)
        self.imports = {module.path: self._imported(module) for module in modules}
        self.importers: dict[str, list[str]] = defaultdict(list)
        self._users: dict[tuple[str, str], list[str]] = defaultdict(list)
        defined = {module.path: {d.short_name for d in module.definitions} for module in modules}
        for module in modules:
            for path in self.imports[module.path]:
                self.importers[path].append(module.path)
            uses = set(" ".join([module.uses, *(d.uses for d in module.definitions)]).split())
            for path in self._visible(module):
                for name in uses & defined[path]:
                    self._users[path, name].append(module.path)

    def users(self, path: str, definition: Definition) -> list[str]:
        """The other files that name it."""
        return (
            []
            if definition.short_name.startswith("__")
            else self._users.get((path, definition.short_name), [])
        )

    def _register(self, module: Module) -> None:
        if not (module.definitions or module.imports or module.uses):
            return
        path = PurePosixPath(module.path)
        stem = str(
            path.parent if path.stem in _FOLDER_FILES or module.language == "go" else path.with_suffix("")
        )
        self._by_stem[stem].append(module.path)
        parts = stem.split("/")
        for start in range(len(parts)):
            self._by_ending["/".join(parts[start:])].append(module.path)
        if module.language in _SHARED_PACKAGES:
            self._packages[str(path.parent)].append(module.path)

    def _imported(self, module: Module) -> list[str]:
        found = (path for name in module.imports for path in self._resolve(name, module))
        return [path for path in dict.fromkeys(found) if path != module.path]

    def _resolve(self, name: str, module: Module) -> list[str]:
        folder = posixpath.dirname(module.path)
        if module.language == "go":
            parts = name.split("/")
            return self._first("/".join(parts[start:]) for start in range(1, len(parts)))
        if module.language == "python" and name.startswith("."):
            rest = name.lstrip(".")
            target = _beside(folder, "../" * (len(name) - len(rest) - 1) + rest.replace(".", "/"))
            return self._first([target]) + self._submodules(target, module)
        if name.startswith("."):
            target = _beside(folder, name)
            return self._first([target, target.removesuffix("/index"), posixpath.splitext(target)[0]])
        if module.language == "rust":
            parts = [part for part in name.split("::") if part not in ("crate", "self", "super")]
            # The last parts may name an item and not a module.
            paths = ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]
            return self._first(_beside(folder, path) for path in paths) or self._nearest(paths, folder)
        path = name.removeprefix("@/").removeprefix("~/").replace(".", "/")
        inner = path.partition("/")[2]
        # The folder that was indexed may be the package itself, whose name is then in no path.
        found = self._nearest([path], folder, bare="/" not in path) or self._first([inner])
        if module.language == "python":
            return found + self._submodules(path, module)
        return found or (
            self._nearest([posixpath.dirname(path)], folder) if module.language == "java" else []
        )

    def _first(self, stems: Iterable[str]) -> list[str]:
        return next((self._by_stem[stem] for stem in stems if stem in self._by_stem), [])

    def _nearest(self, endings: Sequence[str], folder: str, *, bare: bool = False) -> list[str]:
        """A bare name such as `json` is ours only near the top, or it would match any `json.py`."""
        for ending in endings:
            if paths := [p for p in self._by_ending.get(ending, ()) if not bare or _is_top_level(p, ending)]:
                return [max(paths, key=lambda path: len(posixpath.commonprefix([path, folder])))]
        return []

    def _submodules(self, package: str, module: Module) -> list[str]:
        """`from package import module` names the module only among the file's identifiers."""
        endings = (posixpath.normpath(f"{package}/{name}") for name in module.uses.split())
        return [path for ending in endings for path in self._by_ending.get(ending, ())[:1]]

    def _visible(self, module: Module) -> set[str]:
        direct = self.imports[module.path]
        passed_on = (
            p for path in direct if PurePosixPath(path).stem in _FOLDER_FILES for p in self.imports[path]
        )
        package = self._packages.get(str(PurePosixPath(module.path).parent), ())
        return {*direct, *passed_on, *package} - {module.path}


def _beside(folder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(folder, relative))


def _is_top_level(path: str, name: str) -> bool:
    return path.removeprefix("src/").startswith((f"{name}.", f"{name}/"))
