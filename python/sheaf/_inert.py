"""Tells whether a def, class or lambda does nothing but bind a name when it is defined. Only then can it belong to one stage alone."""

from __future__ import annotations

import ast
import builtins
import functools
import sys
from abc import ABCMeta
from types import ModuleType

Definition = ast.FunctionDef | ast.ClassDef | ast.Lambda

_LITERALS = (ast.Constant, ast.Name, ast.Tuple, ast.List, ast.Dict, ast.Set, ast.UnaryOp, ast.unaryop, ast.expr_context)
_TYPES = (*_LITERALS, ast.Attribute, ast.Subscript, ast.BinOp, ast.BitOr)


def is_inert(definition: Definition, module: ModuleType) -> bool:
    """Judge its decorators, defaults, annotations, bases and class body, all of which run when the module is imported.

    >>> [is_inert(ast.parse(code).body[0], ast) for code in ("def f(x=1): g()", "def f(x=g()): pass")]
    [True, False]
    """
    if isinstance(definition, ast.Lambda):
        return _are_inert(definition.args, module)
    # Python itself calls a module's __getattr__ or __dir__.
    if definition.name.startswith("__"):
        return False
    if isinstance(definition, ast.ClassDef):
        return _is_inert_class(definition, module)
    return _is_inert_function(definition, module)


def _is_inert_function(function: ast.FunctionDef, module: ModuleType) -> bool:
    return _only_wrap(function.decorator_list, module) and _are_inert(function.args, module) and _is_type(function.returns)


def _are_inert(arguments: ast.arguments, module: ModuleType) -> bool:
    annotations = [node.annotation for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)]
    return all(map(_is_type, annotations)) and all(_is_literal(value, module) for value in arguments.defaults + arguments.kw_defaults)


def _is_inert_class(definition: ast.ClassDef, module: ModuleType) -> bool:
    cls = getattr(module, definition.name, None)
    if type(cls) not in (type, ABCMeta) or not isinstance(cls, type) or definition.keywords:
        return False
    # A base or a descriptor with one of these hooks is handed the class, and may keep it or call it.
    if any("__init_subclass__" in vars(base) for base in cls.__mro__[1:-1]):
        return False
    if any(
        hasattr(type(value), "__set_name__") and not isinstance(value, property | functools.cached_property) for value in vars(cls).values()
    ):
        return False
    if not _only_wrap(definition.decorator_list, module) or not all(_is_literal(base, module) for base in definition.bases):
        return False
    return all(_is_inert_member(statement, module) for statement in definition.body)


def _is_inert_member(statement: ast.stmt, module: ModuleType) -> bool:
    match statement:
        case ast.FunctionDef():
            return _is_inert_function(statement, module)
        case ast.Assign(targets=[ast.Name()], value=value) | ast.Expr(value=value):
            return _is_literal(value, module)
        case ast.AnnAssign(target=ast.Name()):
            return _is_type(statement.annotation) and _is_literal(statement.value, module)
    return isinstance(statement, ast.Pass)


def _only_wrap(decorators: list[ast.expr], module: ModuleType) -> bool:
    """Accept the decorators that are known neither to call what they are given nor to store it elsewhere."""
    known: list[object] = [staticmethod, classmethod, property, functools.cache, functools.lru_cache, functools.cached_property]
    if "dataclasses" in sys.modules:
        known.append(sys.modules["dataclasses"].dataclass)
    for decorator in decorators:
        if isinstance(decorator, ast.Call):
            if not all(isinstance(value, ast.Constant) for value in decorator.args + [keyword.value for keyword in decorator.keywords]):
                return False
            decorator = decorator.func
        if not any(value_of(decorator, module) is wrapper for wrapper in known):
            return False
    return True


def _is_literal(node: ast.expr | None, module: ModuleType) -> bool:
    if isinstance(node, ast.Attribute):
        return isinstance(value_of(node.value, module), ModuleType)
    if isinstance(node, ast.Dict) and None in node.keys:
        return False
    return node is None or all(isinstance(child, _LITERALS) for child in ast.walk(node))


def _is_type(node: ast.expr | None) -> bool:
    return node is None or all(isinstance(child, _TYPES) for child in ast.walk(node))


def value_of(node: ast.expr, module: ModuleType) -> object:
    """Return what a global, or an attribute of a module, holds now. For any other expression, return None."""
    if isinstance(node, ast.Name):
        return vars(module).get(node.id, vars(builtins).get(node.id))
    if isinstance(node, ast.Attribute):
        parent = value_of(node.value, module)
        return vars(parent).get(node.attr) if isinstance(parent, ModuleType) else None
    return None
