"""Reads a function's parameters from its code, since importing the inspect module takes as long as starting Python."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FunctionType

# The flags of a code object, as the inspect module documents them.
_VARARGS = 0x04
_VARKEYWORDS = 0x08
_GENERATOR = 0x20
_ASYNC = 0x80 | 0x200


class Signature:
    """The parameters of a function that is written in Python."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        self.names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.positional = self.names[: code.co_argcount]
        self.positional_only = self.names[: code.co_posonlyargcount]
        self.defaults: dict[str, object] = dict(zip(reversed(self.positional), reversed(function.__defaults__ or ()), strict=False))
        self.defaults.update(function.__kwdefaults__ or {})
        self.has_varargs = bool(code.co_flags & _VARARGS)
        self.has_varkeywords = bool(code.co_flags & _VARKEYWORDS)
        self.is_generator = bool(code.co_flags & _GENERATOR)
        self.is_async = bool(code.co_flags & _ASYNC)

    def accepts(self, count: int) -> bool:
        """Say whether the function can be called with this many positional arguments, and no others."""
        if count > len(self.positional) and not self.has_varargs:
            return False
        return all(name in self.positional[:count] or name in self.defaults for name in self.names)
