"""Checks the arguments of a Dataset's methods while the user's line is on the stack, before any data is read."""

from __future__ import annotations

from types import FunctionType

from ._mistakes import suggest
from ._signature import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def function(method: str, f: Any, init: object = None, needs: object = None, arguments: tuple[str, ...] = ("item",)) -> dict[str, Any]:
    """Return the fields of a Node that calls f with these arguments."""
    if not callable(f):
        raise TypeError(f"{method}() takes a function, not {kind(f)}. Pass the function itself, without calling it: f, not f(...)")
    if needs is not None:
        text(method, "needs", needs)
    name = _name(f)
    fields = {"function": f, "function_name": name, "needs": needs or ""}
    if isinstance(f, type) and any("__call__" in vars(base) for base in f.__mro__):
        return fields | {"init": _init(f, init)}
    if isinstance(f, type) and (init is not None or not _makes_values(f)):
        raise TypeError(f"{method}() calls an instance of the class {name}, which has no __call__ method")
    if init is not None:
        raise TypeError(f"init= has the arguments of a class, and {name} is not a class. For a function, use a lambda or functools.partial")
    if isinstance(f, type):
        # As in map(int). A task takes any class that it finds in a Node for one to make an instance of.
        from functools import partial

        fields["function"] = partial(f)
    if isinstance(f, FunctionType):
        _check_call(method, name, Signature(f), arguments)
    return fields


def _name(f: Any) -> str:
    named = f if hasattr(f, "__name__") else getattr(f, "func", f)
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


def _makes_values(cls: type) -> bool:
    return issubclass(cls, (str, bytes, int, float, list, tuple, dict)) or cls.__module__ in ("builtins", "decimal", "numpy")


def _init(cls: type[Any], init: object) -> dict[str, Any]:
    init = {} if init is None else init
    if not isinstance(init, dict):
        raise TypeError(f"init= takes a dict of the arguments of {cls.__name__}(), not {kind(init)}")
    if isinstance(cls.__init__, FunctionType):
        signature = Signature(cls.__init__)
        names = signature.names[1:]
        for name in init:
            if name not in names and not signature.has_varkeywords:
                raise TypeError(f"init= has {name!r}, which is no argument of {cls.__name__}().{suggest(str(name), names)}")
        for name in names:
            if name not in init and name not in signature.defaults:
                raise TypeError(f"{cls.__name__}() needs the argument {name!r}: add init={{{name!r}: ...}}")
    return dict(init)


def _check_call(method: str, name: str, signature: Signature, arguments: tuple[str, ...]) -> None:
    if signature.is_async:
        raise TypeError(f"{method}() cannot await {name}. Pass a plain function, which may call asyncio.run")
    if not signature.accepts(len(arguments)):
        raise TypeError(f"{method}() calls {name}({', '.join(arguments)}), but it is defined as {name}({', '.join(signature.names)})")
    if signature.is_generator and method not in ("flat_map", "map_batches", "reduce"):
        raise TypeError(f"{method}() needs one value from {name}, which yields. Use flat_map() for a function that yields")


def kind(value: object) -> str:
    """Name a value's type for a message."""
    return "None" if value is None else type(value).__name__


def text(method: str, argument: str, value: object) -> str:
    """Return an argument that must be a string with something in it."""
    if not isinstance(value, str):
        raise TypeError(f"{method}() takes a str for {argument}, not {kind(value)}")
    if not value:
        raise ValueError(f"{method}() got an empty string for {argument}")
    return value


def columns(method: str, value: object) -> tuple[str, ...]:
    """Return the names in an argument that is one name, or a list or tuple of them."""
    names = tuple(value) if isinstance(value, (list, tuple)) else (value,)
    for name in names:
        if callable(name) and method in ("group_by", "distinct"):
            raise TypeError(f"{method}() takes the names of columns. For a function, write {method}(key={_name(name)})")
        if isinstance(name, (list, tuple)):
            raise TypeError(f"{method}() takes each column as an argument of its own: write {method}(*columns)")
    return tuple(text(method, "a column's name", name) for name in names)


def pairs(method: str, value: object) -> tuple[tuple[str, str], ...]:
    """Return the items of a dict from columns' names to strings."""
    if not isinstance(value, dict):
        raise TypeError(f'{method}() takes a dict such as {{"amount": "decimal(12,2)"}}, not {kind(value)}')
    return tuple((text(method, "a column's name", name), text(method, name, item)) for name, item in value.items())


def positive(method: str, argument: str, value: object) -> int:
    """Return an argument that must be an integer of 1 or more."""
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{method}() takes an int for {argument}, not {kind(value)}")
    if not 0 < value < 2**63:
        raise ValueError(f"{method}() needs {argument} to be from 1 to 2**63 - 1, not {value}")
    return value
