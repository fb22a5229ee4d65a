"""What a piece of code names, imports and may look up, as far as its syntax shows."""

from __future__ import annotations

import ast
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

# With any of these, code can get at a function without naming it.
_REFLECTIVE_CALLS = {"eval", "exec", "globals", "__import__", "__builtins__", "__loader__", "__spec__"}
_REFLECTIVE_ATTRIBUTES = {"modules", "import_module", "_getframe", "f_globals", "f_locals", "__globals__", "__subclasses__"}
_REFLECTIVE_MODULES = {"__main__", "builtins", "gc", "inspect", "linecache", "pydoc", "runpy"}
# In list["Model"], the string does name a class.
_GENERICS = {"list", "set", "type", "tuple", "frozenset", "List", "Optional", "Iterable", "Sequence"}
# These import a module whose name is known only when they run.
_IMPORTING = {"__import__", "import_module", "iter_modules", "walk_packages", "resolve_name"}


class Syntax:
    """The facts about a node and all below it, but for the nodes in `without`.

    >>> syntax = Syntax(ast.parse("import a.b; f(row['key'], 'g(x)')"))
    >>> sorted(syntax.mentions), syntax.imports, syntax.reflects
    (['a', 'f', 'g', 'row', 'x'], [('a.b', False)], False)
    """

    def __init__(self, root: ast.AST, without: Container[ast.AST] = ()) -> None:
        # Every name that it reads or binds, in any scope.
        self.names: set[str] = set()
        # What is filled into an f-string is a "*" here.
        self.strings: set[str] = set()
        # Each module, with the dots of a relative import, and whether the import is in a try statement.
        self.imports: list[tuple[str, bool]] = []
        self._attributes: set[str] = set()
        self.reflects = False
        self.imports_by_name = False
        stack = [(root, False)]
        while stack:
            node, tried = stack.pop()
            if node not in without:
                self._note(node, tried, is_root=node is root)
                stack += [(child, tried or isinstance(node, ast.Try)) for child in _children(node)]
        self.reflects |= not _REFLECTIVE_CALLS.isdisjoint(self.names)
        self.reflects |= any(module.partition(".")[0] in _REFLECTIVE_MODULES for module, _ in self.imports)
        self.reflects |= not _REFLECTIVE_ATTRIBUTES.isdisjoint(self.strings)

    @property
    def mentions(self) -> set[str]:
        """The names, and the words of the strings: a library may look a function up by one."""
        return self.names | {word for text in self.strings for word in re.findall(r"\w+", text)}

    def may_reach(self, module: str) -> bool:
        """Tell whether it may get at functions of a module without naming them: it looks things up, or imports that module."""
        last = module.rpartition(".")[2]
        # In a package, `import jobs.other` binds jobs, of which the module is an attribute.
        if self.reflects or (last != module and last in self._attributes):
            return True
        return any(name == last or (last != module and last in name.split(".")) for name, _ in self.imports)

    def _note(self, node: ast.AST, tried: bool, is_root: bool) -> None:
        match node:
            case ast.Name(id=name):
                self.names.add(name)
                self.imports_by_name |= name in _IMPORTING
            case ast.Attribute(attr=name):
                self._note_attribute(name)
                self.reflects |= name in ("read_text", "read_bytes", "open") and _is_call_on_own_file(node.value)
            case ast.Call(func=ast.Name(id="vars" | "locals" | "dir"), args=[]):
                self.reflects = True
            case ast.Call(func=ast.Name(id="open")):
                self.reflects |= _is_call_on_own_file(node)
            case ast.Constant(value=str(text)):
                self.strings.add(text)
            case ast.JoinedStr(values=values):
                self.strings.add("".join(str(value.value) if isinstance(value, ast.Constant) else "*" for value in values))
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self.names.update(names)
            case ast.Import(names=aliases):
                self.imports += [(alias.name, tried) for alias in aliases]
            case ast.ImportFrom(module=module, level=level, names=aliases):
                parent = "." * level + (module or "")
                self.imports.append((parent, tried))
                for alias in aliases:
                    # It may be a module of that package.
                    self.imports.append((f"{parent}.{alias.name}" if module else parent + alias.name, tried))
                    self._note_attribute(alias.name)
            case ast.alias(name=name, asname=asname):
                self.names.add(asname or name.partition(".")[0])
            case _ if not is_root and isinstance(getattr(node, "name", None), str):
                # A definition, an except clause or a pattern binds it.
                self.names.add(getattr(node, "name", ""))

    def _note_attribute(self, name: str) -> None:
        self._attributes.add(name)
        self.reflects |= name in _REFLECTIVE_ATTRIBUTES
        self.imports_by_name |= name in _IMPORTING


def _is_call_on_own_file(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and any(isinstance(argument, ast.Name) and argument.id == "__file__" for argument in node.args)


def _children(node: ast.AST) -> Iterator[ast.AST]:
    """Leave out docstrings and the keys of rows, which often spell a function's name and never mean it."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Subscript(value=ast.Name(id=name) as row, slice=ast.Constant()) if name not in _GENERICS:
            yield row
        case ast.Dict(keys=keys, values=values):
            yield from (key for key in keys if key and not isinstance(key, ast.Constant))
            yield from values
        case _:
            yield from ast.iter_child_nodes(node)


def parse(path: str) -> ast.Module:
    """Return a module's code without `if __name__ == "__main__"`, which no task runs."""
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    tree.body = [statement for statement in tree.body if not _is_main(statement)]
    return tree


def _is_main(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(
            test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()], comparators=[ast.Constant(value="__main__")]), orelse=[]
        ):
            return True
    return False
