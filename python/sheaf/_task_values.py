"""Python's values as a task emits and copies them. internal/program/python/pickle reads what `ItemPickler` writes."""

from __future__ import annotations

import pickle
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

# The column that holds a bare value. It is row.ItemColumn.
ITEM_COLUMN = "\0item"

_PLAIN, _REFUSED, _DECIMAL, _DATE, _TIME, _NAIVE, _UTC = range(7)
_EPOCH_DAY = 719163
_MOST_DIGITS = 100_000
_IMMUTABLE = frozenset((type(None), bool, int, float, str, bytes))


def tagged(*_arguments: object) -> None:
    """Stand in a pickle for each value that has no opcode. It is never called."""


class ItemPickler(pickle.Pickler):
    """Dumps the built-in types in C, and asks `reducer_override` about any other. It never calls a value's __reduce__."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, 5)
        # With no memo, a dict that has changed since it was last dumped is dumped again.
        self.fast = True

    def reducer_override(self, value: Any) -> Any:
        """Return the call of `tagged` that stands for a value."""
        return NotImplemented if value is tagged else (tagged, _describe(value))


def _is(value: object, module: str, name: str) -> bool:
    """Do as isinstance does, but import nothing: no value has a class whose module has not been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _refuse(why: str) -> tuple[int, str]:
    """The child says which field the value is in."""
    return _REFUSED, why


def _describe(value: Any) -> tuple[object, ...]:
    if _is(value, "numpy", "generic") or _is(value, "numpy", "ndarray"):
        return _describe_numpy(value)
    if _is(value, "decimal", "Decimal"):
        if not value.is_finite() or abs(value.adjusted()) > _MOST_DIGITS:
            return _refuse(f"is {value!r}, and a Decimal must be finite, with an exponent of at most {_MOST_DIGITS}")
        return _DECIMAL, format(value, "f")
    if _is(value, "datetime", "date") or _is(value, "datetime", "time"):
        return _describe_time(value)
    if _is(value, "sheaf._task_file", "File"):
        return _PLAIN, value.source
    # The base's own method passes over what a subclass overrides, such as an enum's __str__.
    for base, convert in _BASES:
        if isinstance(value, base):
            return _PLAIN, convert(value)
    cls = type(value)
    name = cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"
    return _refuse(
        f"has the type {name}, which Sheaf cannot store; use None, bool, int, float, Decimal, str, bytes, date, time, datetime, list or dict"
    )


_BASES: tuple[tuple[type, Any], ...] = (
    (dict, dict),
    (list, list),
    (tuple, list),
    (str, str.__str__),
    (int, int.__int__),
    (float, float.__float__),
    (bytes, lambda value: memoryview(value).tobytes()),
)


def _describe_numpy(value: Any) -> tuple[object, ...]:
    kind = value.dtype.kind
    if kind in "cm":
        return _refuse(f"has NumPy's type {value.dtype}, which Sheaf cannot store")
    if kind == "f" and value.dtype.itemsize > 8:
        value = value.astype("float64")
    if kind == "M" and value.dtype.name.endswith(("ns]", "ps]", "fs]", "as]")):
        # NumPy would give these as integers.
        rounded = value.astype("datetime64[us]")
        if rounded.astype(value.dtype).tobytes() != value.tobytes():
            return _refuse(f"has NumPy's type {value.dtype}, and is finer than a datetime; use astype('datetime64[us]')")
        value = rounded
    return _PLAIN, value.tolist()


def _describe_time(value: Any) -> tuple[object, ...]:
    is_date = _is(value, "datetime", "date")
    if is_date and not _is(value, "datetime", "datetime"):
        return _DATE, value.toordinal() - _EPOCH_DAY
    microseconds = ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond
    if not is_date:
        if value.tzinfo is not None:
            return _refuse("is a time with a time zone, which Sheaf cannot store; use a datetime, or a time without one")
        return _TIME, microseconds * 1000
    microseconds += (value.toordinal() - _EPOCH_DAY) * 86400 * 10**6
    offset = value.utcoffset()
    if offset is not None:
        microseconds -= offset // offset.resolution
    seconds, fraction = divmod(microseconds, 10**6)
    # The Timestamp of pandas is a datetime that has nanoseconds.
    return _NAIVE if offset is None else _UTC, seconds, fraction * 1000 + getattr(value, "nanosecond", 0)


def copy(value: Any) -> Any:
    """Copy the lists, dicts and arrays of a value, at any depth. Any other object is shared.

    >>> row = {"tags": ["a"]}
    >>> copy(row)["tags"].append("b")
    >>> row
    {'tags': ['a']}
    """
    cls = type(value)
    if cls in _IMMUTABLE:
        return value
    if cls is dict:
        return {key: part if type(part) in _IMMUTABLE else copy(part) for key, part in value.items()}
    if cls is list or cls is tuple:
        return cls([part if type(part) in _IMMUTABLE else copy(part) for part in value])
    if isinstance(value, (dict, list, tuple, set, bytearray)) or _is(value, "numpy", "ndarray"):
        from copy import deepcopy

        return deepcopy(value)
    return value


def hashable(key: Any) -> Any:
    """Return a key with tuples again in place of lists.

    >>> hashable(["a", [1]])
    ('a', (1,))
    """
    return tuple(map(hashable, key)) if type(key) is list else key


def endless_field(item: object) -> str:
    """Name the field of an item that holds itself or is nested too deeply, or return "" if there is none.

    >>> row = {"a": 1, "b": []}
    >>> row["b"].append(row)
    >>> endless_field(row)
    "the field 'b'"
    """
    if not _is_endless(item):
        return ""
    if isinstance(item, dict):
        for name, value in item.items():
            if _is_endless(value):
                return endless_field(value) if name == ITEM_COLUMN else f"the field {name!r}"
    return "the item"


def _is_endless(value: object) -> bool:
    level = [value]
    for _ in range(101):
        inner = [part.values() if isinstance(part, dict) else part for part in level if isinstance(part, (dict, list, tuple))]
        level = list({id(part): part for parts in inner for part in parts}.values())
    return bool(level)
