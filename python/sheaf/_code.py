"""Says what a job's code is made of, so that the planner can ship it and give each stage a fingerprint. Start at `describe`."""

from __future__ import annotations

import os
import sys

from . import _installed, _needs, _package_data
from ._local import Home
from ._modules import Modules
from ._parts import Part, cut
from ._syntax import Syntax, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._node import Node


def describe(path: str, nodes: list[Node]) -> dict[str, object]:
    """Return the PythonCode of a job that has been loaded, as JSON has it."""
    home = Home(path)
    file = os.path.relpath(home.file, home.root)
    whole = Syntax(parse(home.file))
    modules = Modules(home)
    modules.follow(whole, home.package)
    of_modules = modules.finish()
    parts = _cut(home, nodes, modules) or [Part("", _text(home, nodes), whole)]
    imports = [modules.follow(part.syntax, home.package) for part in parts]
    imports[0] |= of_modules | modules.finish()
    data, withheld = _package_data.find(modules.packages, whole.strings.union(*(syntax.strings for syntax in modules.syntax)))
    return {
        "file": file,
        "modules": modules.files | {file: home.file},
        "data": {name: path for name, path in data.items() if name not in modules.files},
        "withheld": withheld,
        "parts": [
            {"name": part.name, "source": part.source, "nodes": part.nodes, "imports": sorted(names)}
            for part, names in zip(parts, imports, strict=True)
        ],
        "packages": {
            name: _installed.describe(name, spec) | {"needed_to_load": name in modules.needed_to_load}
            for name, spec in modules.installed.items()
        },
    }


def _cut(home: Home, nodes: list[Node], modules: Modules) -> list[Part] | None:
    # A local module that imports the job's file, or looks things up, may call any function of it.
    if any(syntax.may_reach(home.module) for syntax in modules.syntax):
        return None
    tree, module = parse(home.file), sys.modules[home.module]
    _needs.hide_in_tree(tree, module.__file__, nodes)
    try:
        return cut(tree, module, nodes)
    except RecursionError:
        return None


def _text(home: Home, nodes: list[Node]) -> str:
    with open(home.file, "rb") as file:
        text = _needs.hide_in_text(file.read(), parse(home.file), sys.modules[home.module].__file__, nodes)
    return text.decode(errors="backslashreplace")
