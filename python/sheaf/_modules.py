"""Follows a job's imports, without running them, to its local modules and to the installed ones where they end."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes

from ._local import Home, find_spec
from ._syntax import Syntax, parse


class Modules:
    """The local modules that some code leads to."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._specs: dict[str, ModuleSpec | None] = {}
        self._unread: list[tuple[str, str]] = []
        # Absolute paths, by name in the task's directory: of the modules, and of the packages that hold them.
        self.files: dict[str, str] = {}
        self.packages: dict[str, str] = {}
        # Of each local module but the job's own.
        self.syntax: list[Syntax] = []
        # By top-level name: where each installed module lies, and those that the job's file does not load without.
        self.installed: dict[str, ModuleSpec] = {}
        self.needed_to_load: set[str] = set()

    def follow(self, code: Syntax, package: str) -> set[str]:
        """Add the local modules that some code in a package imports, and return the installed ones."""
        imports = [(_absolute(name, package), tried) for name, tried in code.imports]
        if code.imports_by_name:
            imports += [(_absolute(text.partition(":")[0].rstrip(".*"), package) + ".*", True) for text in code.strings]
            imports.append((package + ".*", True))
        installed = set()
        for name, tried in imports:
            top = name.partition(".")[0]
            if self._add(name):
                installed.add(top)
                if not tried and top in sys.modules:
                    self.needed_to_load.add(top)
        return installed

    def finish(self) -> set[str]:
        """Add what the job has loaded in any other way, follow all local modules, and return the installed ones that they import."""
        for name, module in list(sys.modules.items()):
            # A lazy module would run if it were asked for an attribute.
            file = object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, type(sys)) else None
            if isinstance(file, str) and self._home.is_local(file):
                self._add(name)
        installed = set()
        while self._unread:
            path, package = self._unread.pop()
            try:
                syntax = Syntax(parse(path))
            except (SyntaxError, ValueError, RecursionError):
                continue  # It is shipped all the same, and Python says what is wrong with it to the task that imports it.
            self.syntax.append(syntax)
            installed |= self.follow(syntax, package)
        return installed

    def _add(self, dotted: str) -> bool:
        """Add a module and the packages above it, or with a last name of "*" all below. Tell whether it is an installed one."""
        names = dotted.split(".")
        directories: list[str] = []
        for depth, last in enumerate(names, 1):
            name = ".".join(names[:depth])
            if last == "*":
                self._add_all(names[: depth - 1], directories)
            spec = self._find(name, directories) if last.isidentifier() and names[0] not in ("sheaf", "__main__") else None
            if spec is None:
                return False
            directories = list(spec.submodule_search_locations or ())
            if spec.origin and not (spec.has_location and self._home.is_local(spec.origin)):
                self.installed.setdefault(names[0], spec)
                return True
            if spec.origin:
                self._add_file(names[:depth] if directories else names[: depth - 1], os.path.abspath(spec.origin))
        return False

    def _add_file(self, package: list[str], path: str) -> None:
        name = os.path.join(*package, os.path.basename(path))
        if name in self.files or path == self._home.file and name == os.path.relpath(path, self._home.root):
            return
        self.files[name] = path
        if package:
            self.packages[os.path.join(*package)] = os.path.dirname(path)
        if path.endswith(".py"):
            self._unread.append((path, ".".join(package)))

    def _add_all(self, package: list[str], directories: list[str]) -> None:
        for directory in filter(os.path.isdir, directories):
            for entry in sorted(os.listdir(directory)):
                name = ".".join([*package, entry.partition(".")[0]])
                if os.path.isfile(os.path.join(directory, entry, "__init__.py")) and not os.path.islink(os.path.join(directory, entry)):
                    self._add(name + ".*")
                elif entry.endswith(tuple(all_suffixes())):
                    self._add(name)

    def _find(self, name: str, directories: list[str]) -> ModuleSpec | None:
        if name not in self._specs:
            parent, _, last = name.rpartition(".")
            # What was loaded counts first, since sys.path may have changed since.
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if not isinstance(spec, ModuleSpec) or spec.name != name:
                # By its last name alone, or a namespace package would look for its parent in sys.modules.
                spec = PathFinder.find_spec(last, directories) if parent else find_spec(name, None)
            self._specs[name] = spec
        return self._specs[name]


def _absolute(name: str, package: str) -> str:
    """Resolve a relative import.

    >>> _absolute("..text.words", "jobs.daily")
    'jobs.text.words'
    """
    rest = name.lstrip(".")
    level = len(name) - len(rest)
    if not level:
        return name
    return ".".join(filter(None, [package.rsplit(".", level - 1)[0], rest]))
