"""Generic classes, without the time that importing the typing module takes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, TypeVar

    T = TypeVar("T")
    Row = dict[str, Any]
else:
    T = object
    Row = dict

    class Generic:
        def __class_getitem__(cls, item):
            return cls


__all__ = ["Generic", "Row", "T"]
