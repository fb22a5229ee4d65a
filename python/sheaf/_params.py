"""Converts the text of a --param to the type that its annotation names, and back."""

from __future__ import annotations

import sys
from types import NoneType, UnionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BOOLS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def is_a(annotation: object, module: str, name: str) -> bool:
    """Say whether an annotation is a class of the standard library, or a subclass. It cannot be unless the user has imported that."""
    return isinstance(annotation, type) and module in sys.modules and issubclass(annotation, getattr(sys.modules[module], name))


def _is_form(annotation: object, name: str) -> bool:
    return "typing" in sys.modules and sys.modules["typing"].get_origin(annotation) is getattr(sys.modules["typing"], name)


def _choices(annotation: Any) -> tuple[Any, ...]:
    """Return the types that a union allows, or else the one type."""
    if _is_form(annotation, "Annotated"):
        return _choices(annotation.__origin__)
    if isinstance(annotation, UnionType) or _is_form(annotation, "Union"):
        return tuple(choice for member in annotation.__args__ for choice in _choices(member))
    return (annotation,)


def parse(text: str, annotation: Any) -> object:
    """Convert text, or raise ValueError. Raise TypeError if no text could have this type.

    >>> parse("7", int | None), parse("", int | None), parse("en,de", list[str])
    (7, None, ['en', 'de'])
    """
    choices = _choices(annotation)
    reasons = []
    for choice in choices:
        if choice is not NoneType:
            try:
                return _parse_one(text, choice)
            except ValueError as error:
                reasons.append(str(error))
    if NoneType in choices and not text:
        return None
    raise ValueError(", and ".join(reasons))


def _parse_one(text: str, annotation: Any) -> object:
    if _is_form(annotation, "Literal"):
        return _choose(text, {spell(value): value for value in annotation.__args__})
    if getattr(annotation, "__origin__", annotation) is list:
        return _parse_list(text, getattr(annotation, "__args__", (str,))[0])
    if is_a(annotation, "enum", "Enum"):
        return _choose(text, {str(member.value): member for member in annotation} | dict(annotation.__members__))
    if annotation is bool:
        return _choose(text.lower(), _BOOLS)
    if is_a(annotation, "pathlib", "Path") and not text:
        raise ValueError("the path is empty")
    if annotation in (str, int, float) or is_a(annotation, "decimal", "Decimal") or is_a(annotation, "pathlib", "Path"):
        convert = annotation
    elif is_a(annotation, "datetime", "date") or is_a(annotation, "datetime", "time"):
        convert = annotation.fromisoformat
    else:
        raise TypeError(
            f"a --param cannot be of type {getattr(annotation, '__name__', annotation)}. "
            "It can be a str, int, float, bool, Decimal, date, time, datetime, Path, Literal or Enum, a list of one of those, or optional"
        )
    try:
        return convert(text)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text!r} is not a valid {annotation.__name__}") from None


def _choose(text: str, values: dict[str, Any]) -> object:
    if text not in values:
        raise ValueError(f"{text!r} is not one of {', '.join(values)}")
    return values[text]


def _parse_list(text: str, item: Any) -> list[object]:
    import csv

    if is_path(item):
        raise TypeError("a --param cannot be a list of paths. Use one Path, which may be a directory")
    try:
        cells = next(csv.reader([text], strict=True))
    except csv.Error as error:
        raise ValueError(f"{text!r} is not a list with commas: {error}") from None
    return [parse(cell, item) for cell in cells]


def spell(value: Any) -> str:
    """Return the text that `parse` converts to a value.

    >>> spell(["a,b", "c"]), spell(True), spell(None)
    ('"a,b",c', 'true', '')
    """
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if is_a(type(value), "enum", "Enum"):
        return str(value.name)
    if isinstance(value, (list, tuple)):
        return ",".join(_quote(spell(item)) for item in value)
    return str(value)


def _quote(cell: str) -> str:
    if cell and not any(special in cell for special in ',"\r\n'):
        return cell
    return '"' + cell.replace('"', '""') + '"'


def is_path(annotation: Any) -> bool:
    """Say whether an annotation is Path, or an optional one."""
    return any(is_a(choice, "pathlib", "Path") for choice in _choices(annotation))
