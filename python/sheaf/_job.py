"""The @sheaf.job decorator, and what a job's parameters are."""

from __future__ import annotations

from types import FunctionType

from ._checks import kind
from ._dataset import Dataset, Files, Lines, Rows
from ._mistakes import Place, at
from ._signature import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

INPUT_OPS: dict[object, str] = {Rows: "rows", Lines: "lines", Files: "files"}


class Job:
    """A function with @sheaf.job. Run it with `sheaf run`, `sheaf.run` or `sheaf.test`, or call it from another job's function."""

    def __init__(self, function: Callable[..., object]) -> None:
        # Another decorator may lie between, and then the parameters are those of the function that it wraps.
        inner = function
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        if not isinstance(inner, FunctionType):
            raise TypeError(f"@sheaf.job goes on a function, not on {kind(inner)}")
        self.__doc__ = inner.__doc__
        self.__module__ = inner.__module__
        self.name = inner.__name__
        self.function = function
        self.definition = inner
        self.signature = Signature(inner)
        if self.signature.is_generator or self.signature.is_async:
            raise TypeError(f"{self.name}() must return its results: it can neither yield nor be async")
        if self.signature.has_varargs or self.signature.has_varkeywords or self.signature.positional_only:
            raise TypeError(f"{self.name}() gets its inputs and parameters by name, so it cannot have *args, **kwargs or /")

    @property
    def place(self) -> Place:
        """Where the function is defined."""
        code = self.definition.__code__
        return code.co_filename, code.co_firstlineno, self.name

    def annotations(self) -> dict[str, Any]:
        """Return the type of each parameter. One with no annotation has the type of its default, or else is a str."""
        return {name: self._annotation(name) for name in self.signature.names}

    def _annotation(self, name: str) -> Any:
        default = self.signature.defaults.get(name)
        annotation = self.definition.__annotations__.get(name, str if default is None else type(default))
        try:
            # Twice, for an annotation in quotes under `from __future__ import annotations`.
            for _ in range(2):
                if isinstance(annotation, str):
                    annotation = eval(annotation, self.definition.__globals__)
        except Exception as error:
            raise at(self.place, TypeError(f"the annotation of {name!r} must be known when the job runs: {error}")) from None
        return annotation

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not any(isinstance(argument, Dataset) for argument in (*args, *kwargs.values())):
            raise TypeError(f"{self.name} is a job: run it with sheaf.run({self.name}, ...) or sheaf.test({self.name}, ...)")
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<sheaf.Job {self.name}>"


def job(function: Callable[..., object]) -> Job:
    """Make a job of a function at the top level of a file.

    A parameter of type `Rows`, `Lines` or `Files` is an input. Any other is a --param, converted by its annotation.
    The function returns one dataset, or a dict of them by the names of their directories in the output.

    >>> import sheaf
    >>> @sheaf.job
    ... def long_docs(docs: sheaf.Rows, min_words: int = 50):
    ...     return docs.filter(lambda doc: len(doc["text"].split()) >= min_words)
    >>> long_docs
    <sheaf.Job long_docs>
    """
    return Job(function)
