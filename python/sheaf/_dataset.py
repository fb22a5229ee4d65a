"""The methods with which a job's function builds its graph.

In the examples, `run(dataset)` stands for returning the dataset from a job, and reading its result.
"""

from __future__ import annotations

from . import _checks
from ._mistakes import suggest
from ._node import Node
from ._typing import Generic, Row, T

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Literal, NoReturn, Protocol, TypeVar, overload

    U = TypeVar("U")

    class File(Protocol):
        @property
        def source(self) -> str: ...
        def __fspath__(self) -> str: ...
else:
    File = object

# The column that distinct(key=f) adds and drops again. It must not replace one of the user's.
_DISTINCT_KEY = "__sheaf_key__"


class Dataset(Generic[T]):
    """Items that exist once the job runs. A method returns a new dataset, and leaves this one as it is.

    Where a method takes a function, it also takes a class: each process makes one instance, with the arguments in
    `init`, and calls that. `needs`, such as "gpu=1", says what a task that calls the function needs of its machine.
    """

    def __init__(self, node: Node) -> None:
        self._node = node

    def _then(self, op: str, /, **fields: Any) -> Dataset[Any]:
        return Dataset(Node(op, self._node, **fields))

    if TYPE_CHECKING:

        @overload
        def map(self, f: type[Any], *, init: Row | None = None, needs: str | None = None) -> Dataset[Any]: ...
        @overload
        def map(self, f: Callable[[T], U], *, needs: str | None = None) -> Dataset[U]: ...

    def map(self, f: Any, *, init: Row | None = None, needs: str | None = None) -> Dataset[Any]:
        """Replace each item with f(item).

        >>> run(lines("a b", "c").map(str.upper))
        ['A B', 'C']
        """
        return self._then("map", **_checks.function("map", f, init, needs))

    def filter(self, f: Callable[[T], object] | type[Any], *, init: Row | None = None, needs: str | None = None) -> Dataset[T]:
        """Keep the items for which f(item) is true.

        >>> run(lines("a", "7").filter(str.isdigit))
        ['7']
        """
        return self._then("filter", **_checks.function("filter", f, init, needs))

    def flat_map(self, f: Callable[[T], Iterable[U]] | type[Any], *, init: Row | None = None, needs: str | None = None) -> Dataset[U]:
        """Replace each item with all that f(item) yields or returns.

        >>> run(lines("a b", "c").flat_map(str.split))
        ['a', 'b', 'c']
        """
        return self._then("flat_map", **_checks.function("flat_map", f, init, needs))

    def map_batches(
        self, f: Callable[[list[T]], Iterable[U]] | type[Any], *, size: int = 1024, init: Row | None = None, needs: str | None = None
    ) -> Dataset[U]:
        """Call f with lists of at most `size` items. It may yield or return any number of items.

        >>> run(lines("a", "b", "c").map_batches(lambda batch: ["+".join(batch)], size=2))
        ['a+b', 'c']
        """
        fields = _checks.function("map_batches", f, init, needs, ("batch",))
        return self._then("map_batches", size=_checks.positive("map_batches", "size", size), **fields)

    def select(self, *columns: str) -> Dataset[Row]:
        """Keep these columns, in this order. Straight after an input, no others are read.

        >>> run(rows({"url": "/a", "size": 10}).select("url"))
        [{'url': '/a'}]
        """
        if not columns:
            raise TypeError("select() needs at least one column")
        return self._then("select", columns=_checks.columns("select", columns))

    def cast(self, /, **types: str) -> Dataset[Row]:
        """Convert columns, as --types does. Without it, a CSV cell is a str.

        >>> run(rows({"amount": "10.5"}).cast(amount="decimal(12,2)"))
        [{'amount': Decimal('10.50')}]
        """
        if not types:
            raise TypeError('cast() needs at least one column, as in cast(amount="decimal(12,2)")')
        return self._then("cast", pairs=_checks.pairs("cast", types))

    def with_source(self, name: str = "source") -> Dataset[Row]:
        """Add a column with each row's file and position, which is unique and sorts in input order. A line becomes {"line": ...}.

        >>> [list(row) for row in run(lines("a").with_source())]
        [['line', 'source']]
        """
        return self._then("with_source", name=_checks.text("with_source", "name", name))

    def split(
        self, f: Callable[[T], object] | type[Any], *, init: Row | None = None, needs: str | None = None
    ) -> tuple[Dataset[T], Dataset[T]]:
        """Return the items for which f(item) is true, and the others. f is called once for each.

        >>> digits, others = lines("a", "7").split(str.isdigit)
        >>> run({"digits": digits, "others": others})
        {'digits': ['7'], 'others': ['a']}
        """
        both = self._then("split", **_checks.function("split", f, init, needs))
        return both._then("branch", when_true=True), both._then("branch")

    def union(self, *others: Dataset[T]) -> Dataset[T]:
        """Return the items of this dataset and of the others, with any duplicates.

        >>> sorted(run(lines("a").union(lines("b", "a"))))
        ['a', 'a', 'b']
        """
        if not others:
            return self
        return Dataset(Node("union", self._node, *(_node_of("union", other) for other in others)))

    def group_by(self, *columns: str, key: Callable[[T], object] | None = None, then_by: str | Sequence[str] = ()) -> Groups[T]:
        """Group the items, for `aggregate`, `top` or `reduce`. `then_by` orders the items of each group.

        key=f makes a column named "key" of f(item), and fails if that would lose a row's own "key".
        With no columns and no key, all items are one group.

        >>> run(lines("a", "A").group_by(key=str.lower).aggregate(n="count"))
        [{'key': 'a', 'n': 2}]
        """
        keyed, names = self._keyed("group_by", columns, key, "key")
        return Groups(keyed._node, names, _checks.columns("then_by", then_by or ()))

    def distinct(self, *columns: str, key: Callable[[T], object] | None = None) -> Dataset[T]:
        """Of the items with the same columns, or the same key(item), keep the first in the input. With neither, compare whole items.

        >>> run(rows({"url": "/a", "size": 10}, {"url": "/a", "size": 11}).distinct("url"))
        [{'url': '/a', 'size': 10}]
        """
        keyed, names = self._keyed("distinct", columns, key, _DISTINCT_KEY)
        return keyed._then("distinct", columns=names, drops_key=key is not None)

    def _keyed(self, method: str, columns: tuple[str, ...], key: object, name: str) -> tuple[Dataset[Any], tuple[str, ...]]:
        columns = _checks.columns(method, columns)
        if key is None:
            return self, columns
        if columns:
            raise TypeError(f"{method}() takes columns or key=, not both. A key function can return a tuple")
        if isinstance(key, str):
            raise TypeError(f"key= takes a function. For a column, write {method}({key!r})")
        return self._then("key", name=name, **_checks.function(method, key)), (name,)

    def sort(self, *columns: str) -> Dataset[T]:
        """Order all rows. After a column's name, ":n" reads text as a number, ":r" reverses the order, and ":nr" does both.

        >>> run(rows({"n": 2}, {"n": 10}).sort("n:r"))
        [{'n': 10}, {'n': 2}]
        """
        return self._then("sort", columns=_checks.columns("sort", columns))

    def join(self, other: Dataset[Any], on: str | Sequence[str], how: Literal["inner", "left", "anti"] = "inner") -> Dataset[Row]:
        """Join with another table of any size. Write on="customer=id" if the other table calls the column "id".

        >>> run(rows({"customer": 1}).join(rows({"id": 1, "name": "Ada"}), on="customer=id"))
        [{'customer': 1, 'name': 'Ada'}]
        """
        if how not in ("inner", "left", "anti"):
            raise ValueError(f"join() takes how='inner', 'left' or 'anti', not {how!r}")
        if not on:
            raise ValueError("join() needs at least one column in on=")
        return Dataset(Node("join", self._node, _node_of("join", other), on=_checks.columns("join", on), how=how))

    def output(
        self,
        *,
        format: str | None = None,
        partition_by: str | Sequence[str] = (),
        compress: str | None = None,
        types: dict[str, str] | None = None,
    ) -> Output:
        """Say how a result is written, as the flags of the same names do. The job's function must return it.

        >>> run(rows({"n": "7"}).output(format="parquet", types={"n": "int"}))
        [{'n': 7}]
        """
        return Output(
            self._node,
            "" if format is None else _checks.text("output", "format", format),
            _checks.columns("output", partition_by or ()),
            "" if compress is None else _checks.text("output", "compress", compress),
            _checks.pairs("output", types or {}),
        )

    def __repr__(self) -> str:
        return f"<sheaf.Dataset: {self._node.name or self._node.op} at {self._node.position}>"

    # Type checkers do not see these, so that they find such mistakes themselves.
    if not TYPE_CHECKING:

        def _has_no_items(self, *_: object) -> NoReturn:
            raise TypeError(
                "a dataset has no items while the job's function runs, so it cannot be iterated, indexed, counted or tested. "
                "Pass a function to its map(), filter() or flat_map()"
            )

        __iter__ = __getitem__ = __setitem__ = __len__ = __bool__ = __contains__ = _has_no_items

        def __getattr__(self, name: str) -> NoReturn:
            if name in ("aggregate", "top", "reduce"):
                raise AttributeError(f"{name}() comes after group_by(). For one group of all items, write group_by().{name}(...)")
            known = [method for method in dir(Dataset) if not method.startswith("_")]
            raise AttributeError(f"a dataset has no method {name!r}.{suggest(name, known)}", name=name, obj=None)


class Rows(Dataset[Row]):
    """An input of dicts: the rows of CSV, TSV, JSON Lines or Parquet files."""


class Lines(Dataset[str]):
    """An input of strings: the lines of files, without their newlines. They are decoded as UTF-8, with surrogateescape."""


class Files(Dataset[File]):
    """An input of whole files. Each is path-like and local during the call, and has its original path or URL as `source`."""


UNFINISHED_GROUPS = "group_by() needs .aggregate(...), .top(n) or .reduce(f) after it"

# The nodes of the Groups that have had none of their methods called, in the graph that is being built.
unfinished_groups: list[Node] = []


class Groups(Generic[T]):
    """What `group_by` returns. One of its methods makes a dataset of it again."""

    def __init__(self, parent: Node, columns: tuple[str, ...], then_by: tuple[str, ...]) -> None:
        self._node = Node("group_by", parent, columns=columns, then_by=then_by)
        unfinished_groups.append(self._node)

    def _then(self, op: str, /, **fields: Any) -> Dataset[Any]:
        if self._node in unfinished_groups:
            unfinished_groups.remove(self._node)
        keyed = self._node.parents[0]
        if keyed.op == "key" and (op != "aggregate" or any("(key)" in value for _, value in fields["pairs"])):
            keyed.keeps_columns = True
        return Dataset(Node(op, *self._node.parents, columns=self._node.columns, then_by=self._node.then_by, **fields))

    def aggregate(self, /, **aggregates: str) -> Dataset[Row]:
        """Make one row of each group: its key, and these columns. Each is "count", "sum(C)", "min(C)", "max(C)" or "mean(C)".

        >>> sales = rows({"region": "north", "cents": 5}, {"region": "north", "cents": 7})
        >>> run(sales.group_by("region").aggregate(n="count", total="sum(cents)"))
        [{'region': 'north', 'n': 2, 'total': 12}]
        """
        if not aggregates:
            raise TypeError('aggregate() needs at least one column, as in aggregate(n="count")')
        return self._then("aggregate", pairs=_checks.pairs("aggregate", aggregates))

    def top(self, n: int) -> Dataset[T]:
        """Keep the first n items of each group, in the order of `then_by`.

        >>> run(rows({"n": 2}, {"n": 10}, {"n": 3}).group_by(then_by="n:r").top(2))
        [{'n': 10}, {'n': 3}]
        """
        return self._then("top", top=_checks.positive("top", "n", n))

    def reduce(
        self, f: Callable[[Any, Iterator[T]], Iterable[U]] | type[Any], *, init: Row | None = None, needs: str | None = None
    ) -> Dataset[U]:
        """Replace each group with all that f(key, rows) yields. `rows` is an iterator, so a group may be larger than memory.

        The key of one column is its value, and the key of several is a tuple.

        >>> def path(user, clicks):
        ...     yield f"{user}: " + " ".join(click["url"] for click in clicks)
        >>> clicks = rows({"user": 7, "time": 2, "url": "/b"}, {"user": 7, "time": 1, "url": "/a"})
        >>> run(clicks.group_by("user", then_by="time").reduce(path))
        ['7: /a /b']
        """
        return self._then("reduce", **_checks.function("reduce", f, init, needs, ("key", "rows")))

    if not TYPE_CHECKING:

        def __iter__(self) -> NoReturn:
            raise TypeError(UNFINISHED_GROUPS)

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(f"{UNFINISHED_GROUPS}, not .{name}", name=name, obj=None)


class Output:
    """What `output` returns: a result, with the way in which it is written."""

    def __init__(
        self, node: Node, format: str = "", partition_by: tuple[str, ...] = (), compress: str = "", types: tuple[tuple[str, str], ...] = ()
    ) -> None:
        self._node = node
        self._fields = {
            "format": format,
            "partition_by": partition_by,
            "compress": compress,
            "types": [{"name": name, "value": value} for name, value in types],
        }

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(f"output() comes last, so .{name} must come before it", name=name, obj=None)


def _node_of(method: str, other: object) -> Node:
    if isinstance(other, Groups):
        raise TypeError(UNFINISHED_GROUPS)
    if not isinstance(other, Dataset):
        raise TypeError(f"{method}() takes an input of the job, or a dataset that is made from one, not {_checks.kind(other)}")
    return other._node
