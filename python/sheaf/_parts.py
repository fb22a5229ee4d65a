"""Cuts a job's file into the functions that only some nodes can reach, and the rest, on which every stage depends.

A function is a part of its own only if defining it has no effect, and nothing names it but other such functions and the calls
that make nodes of it, as in `docs.map(score)`. In any doubt it stays in the rest: that costs time, and never a wrong result.
"""

from __future__ import annotations

import ast
import functools
import sys
from collections import Counter

from ._inert import Definition, is_inert, value_of
from ._syntax import Syntax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import ModuleType

    from ._node import Node

TAKE_A_FUNCTION = {"map", "filter", "flat_map", "map_batches", "split", "reduce"}
_TAKE_A_KEY = {"group_by", "distinct"}


class Part:
    """Some of a job's file. The rest has the name "" and no nodes, since every node can reach it."""

    def __init__(self, name: str, source: str, syntax: Syntax, nodes: Iterable[int] = ()) -> None:
        self.name = name
        self.source = source
        self.syntax = syntax
        self.nodes = sorted(nodes)


def cut(tree: ast.Module, module: ModuleType, nodes: list[Node]) -> list[Part] | None:
    """Return the rest and then the other parts, or None if the code can look up any function. It changes the tree."""
    definitions = _inert_definitions(tree, module)
    arguments = _node_arguments(tree, module, nodes, set(definitions.values()))
    lambdas = sorted((argument for argument in arguments if isinstance(argument, ast.Lambda)), key=lambda f: (f.lineno, f.col_offset))
    labels = {f: f"lambda {number}" for number, f in enumerate(lambdas, 1)}
    candidates: dict[str, Definition] = {**definitions, **{label: f for f, label in labels.items()}}
    syntax = {name: Syntax(definition) for name, definition in candidates.items()}
    mentions = {name: syntax[name].mentions & candidates.keys() for name in candidates}

    def reach(names: Iterable[str]) -> set[str]:
        found, stack = set[str](), list(names)
        while stack:
            name = stack.pop()
            if name not in found:
                found.add(name)
                stack += mentions[name]
        return found

    reached_by: dict[str, set[int]] = {name: set() for name in candidates}
    for argument, indexes in arguments.items():
        for name in reach([argument.id if isinstance(argument, ast.Name) else labels[argument]]):
            reached_by[name] |= indexes
    rest = Syntax(tree, without={*candidates.values(), *arguments})
    shared = reach(rest.mentions & candidates.keys() | {name for name in candidates if not reached_by[name]})
    if any(code.may_reach(module.__name__) for code in [rest, *(syntax[name] for name in shared)]):
        return None

    separate = {definition: name for name, definition in candidates.items() if name not in shared}
    whole = ast.unparse(tree)
    pruner = _Pruner(separate)
    pruner.visit(tree)
    parts = [Part("", ast.unparse(tree), Syntax(tree))]
    for definition, name in separate.items():
        parts.append(Part(name, f"{ast.unparse(definition)}\n# {pruner.places[definition]}", syntax[name], reached_by[name]))
    reflecting = {index for part in parts[1:] if part.syntax.may_reach(module.__name__) for index in part.nodes}
    if reflecting:
        parts.append(Part("a function that can be looked up", whole, Syntax(ast.parse(whole)), reflecting))
    return parts


def _inert_definitions(tree: ast.Module, module: ModuleType) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    """Return those at the top, and the functions directly inside one that is not inert, such as the job's."""
    found: list[ast.FunctionDef | ast.ClassDef] = []
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) and is_inert(statement, module):
            found.append(statement)
        elif isinstance(statement, ast.FunctionDef):
            found += [inner for inner in statement.body if isinstance(inner, ast.FunctionDef) and is_inert(inner, module)]
    counts = Counter(definition.name for definition in found)
    return {definition.name: definition for definition in found if counts[definition.name] == 1}


def _node_arguments(
    tree: ast.Module, module: ModuleType, nodes: list[Node], definitions: set[ast.FunctionDef | ast.ClassDef]
) -> dict[ast.Name | ast.Lambda, set[int]]:
    """Return the arguments that became the functions of nodes, with those nodes.

    Pools and data frames have a method named map too. So each argument must be matched by a node that its own lines made.
    """
    made: dict[str, dict[int, int]] = {}
    for index, node in enumerate(nodes):
        function = node.function.func if isinstance(node.function, functools.partial) else node.function
        if getattr(function, "__module__", None) == module.__name__ and node.place[0] == module.__file__:
            made.setdefault(getattr(function, "__name__", ""), {})[index] = node.place[1]
    names = {definition.name for definition in definitions}
    written: dict[str, list[tuple[ast.Name | ast.Lambda, set[int]]]] = {}
    for call in _calls(tree, definitions):
        argument = _function_argument(call, module)
        if isinstance(argument, ast.Name) and argument.id in names or isinstance(argument, ast.Lambda) and is_inert(argument, module):
            name = argument.id if isinstance(argument, ast.Name) else "<lambda>"
            lines = lines_of(call)
            indexes = {index for index, line in made.get(name, {}).items() if line in lines}
            written.setdefault(name, []).append((argument, indexes))
    matched = {}
    for alike in written.values():
        rivals = Counter(index for _, indexes in alike for index in indexes)
        for argument, indexes in alike:
            if indexes and max(rivals[index] for index in indexes) <= len(indexes):
                matched[argument] = indexes
    return matched


def lines_of(call: ast.Call) -> set[int]:
    """Return the lines that a frame may show while it makes a call of a method."""
    lines = set(range(call.func.end_lineno or 0, (call.end_lineno or 0) + 1))
    if sys.version_info < (3, 11) and call.keywords:
        lines.add(call.lineno)  # The start of the whole chain of calls.
    return lines


def _calls(tree: ast.Module, definitions: set[ast.FunctionDef | ast.ClassDef]) -> Iterator[ast.Call]:
    stack: list[ast.AST] = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Call):
            yield node
        stack += [child for child in ast.iter_child_nodes(node) if child not in definitions and not isinstance(child, ast.Lambda)]


def _function_argument(call: ast.Call, module: ModuleType) -> ast.expr | None:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    argument = None
    if method in TAKE_A_FUNCTION and call.args:
        argument = call.args[0]
    elif method in _TAKE_A_KEY:
        argument = next((keyword.value for keyword in call.keywords if keyword.arg == "key"), None)
    if isinstance(argument, ast.Call) and argument.args and value_of(argument.func, module) is functools.partial:
        return argument.args[0]
    return argument


class _Pruner(ast.NodeTransformer):
    """Takes parts out of a tree. It notes where each stood, since a default takes the value that a global has there."""

    def __init__(self, parts: dict[Definition, str]) -> None:
        self._parts = parts
        self._statements = 0
        self.places: dict[ast.AST, int] = {}

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, Definition) and node in self._parts:
            self.places[node] = self._statements
            return ast.Constant(self._parts[node]) if isinstance(node, ast.Lambda) else None
        self._statements += isinstance(node, ast.stmt)
        return self.generic_visit(node)
