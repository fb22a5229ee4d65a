"""Takes the text of needs= out of a job's code, so that raising a need changes no fingerprint."""

from __future__ import annotations

import ast

from ._parts import TAKE_A_FUNCTION, lines_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._node import Node


def hide_in_tree(tree: ast.Module, file: str | None, nodes: list[Node]) -> None:
    """Empty each string that serves only as needs=, whether it stands in the call or in a constant of the module."""
    arguments = _arguments(tree, file, nodes)
    if not arguments:
        return
    strings = [argument for argument in arguments if isinstance(argument, ast.Constant)]
    read_elsewhere = {
        name.id for name in ast.walk(tree) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load) and name not in arguments
    }
    only_needs = {argument.id for argument in arguments if isinstance(argument, ast.Name)} - read_elsewhere
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() as string) if name in only_needs:
                strings.append(string)
    for string in strings:
        string.value = ""


def hide_in_text(text: bytes, tree: ast.Module, file: str | None, nodes: list[Node]) -> bytes:
    """Do the same for code that can look things up. A constant then stays, since any of it may read that."""
    lines = text.splitlines(keepends=True)
    strings = [argument for argument in _arguments(tree, file, nodes) if isinstance(argument, ast.Constant)]
    for string in sorted(strings, key=lambda string: -string.col_offset):
        line = lines[string.lineno - 1]
        before, written, after = line[: string.col_offset], line[string.col_offset : string.end_col_offset], line[string.end_col_offset :]
        # The offsets count in UTF-8, and the file may have another encoding.
        if written[1:-1] == str(string.value).encode():
            lines[string.lineno - 1] = before + b'""' + after
    return b"".join(lines)


def _arguments(tree: ast.Module, file: str | None, nodes: list[Node]) -> set[ast.expr]:
    """Return what was given as needs= in the calls that made nodes."""
    lines = {node.place[1] for node in nodes if node.needs and node.place[0] == file}
    if not lines:
        return set()
    return {
        keyword.value
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in TAKE_A_FUNCTION
        if lines & lines_of(call)
        for keyword in call.keywords
        if keyword.arg == "needs"
    }
