"""Runs the fused nodes of one stage.

Each node is a closure that takes an item and passes what it makes of it to the closures of the nodes that read it. An item
is pickled as soon as it is emitted, so nothing that the user's code does to it later can show.
"""

from __future__ import annotations

from itertools import chain

from ._task_values import ITEM_COLUMN, ItemPickler, copy, endless_field, hashable
from ._task_wire import END_OF_RECORD, IN_BATCH, KEPT_RECORD, KEYED_RECORD, POSITION, RESULT, RETURNED, SKIPPING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ._node import Node
    from ._task_wire import Wire

    Push = Callable[[Any], None]

# The functions of these yield items, and may go on using them.
_YIELDING = ("flat_map", "map_batches", "reduce")
# These can be iterated over, but a function that returns one has meant it as a single item.
_SINGLE = (dict, str, bytes, type(None))


class MistakeError(Exception):
    """A function has returned what it must not. No retry can help."""


class Stage:
    """One run of a stage, from its first record until its last batches are done."""

    def __init__(self, wire: Wire, nodes: dict[int, Node], functions: dict[int, Any], results: list[int], passing_on: set[int]) -> None:
        self._wire = wire
        self._words = wire.words
        self._dump = ItemPickler(wire.items).dump
        self._flushes: list[Callable[[], None]] = []
        first = next(iter(nodes))
        self._first = nodes[first]
        # A map may return the same dict every time, so its items cannot wait in a batch.
        borrowed: set[int] = set()
        for index, node in nodes.items():
            if node.op == "map" or (node.op not in _YIELDING and not borrowed.isdisjoint(node.reads)):
                borrowed.add(index)

        self._pushes: dict[int, Push] = {}
        for index, node in reversed(nodes.items()):
            readers = [other for other in self._pushes for read in nodes[other].reads if read == index][::-1]
            function = functions.get(index)
            if node.op == "split":
                sides = [self._fan_out([], [r for r in readers if nodes[r].when_true == side], False) for side in (True, False)]
                self._pushes[index] = self._split(function, *sides)
                continue
            emitters = [
                self._row_emitter(result, node) if index in passing_on else self._emitter(result)
                for result, source in enumerate(results)
                if source == index
            ]
            then = self._fan_out(emitters, readers, node.op in _YIELDING)
            self._pushes[index] = self._node(node, function, then, not borrowed.isdisjoint(node.reads))
        self._push = self._pushes[first]

    def run(self, frames: Iterator[list[Any]]) -> None:
        """Process the records, or in a reduce the groups, of all frames."""
        words, push, write = self._words, self._push, self._wire.items.write
        records: Iterator[Any] = chain.from_iterable(frames)
        if self._first.op == "reduce":
            records = self._groups(records)
        # The child reads the position if this process fails or dies.
        for words[POSITION], record in enumerate(records):
            push(record)
            write(END_OF_RECORD)
        for flush in reversed(self._flushes):
            flush()

    def _groups(self, parts: Iterator[Any]) -> Iterator[Any]:
        """Yield each key with its rows. A group that a frame could not hold comes in parts."""

        def later_parts() -> Iterator[list[Any]]:
            more = True
            while more:
                _, rows, more = next(parts)
                yield rows

        columns = len(self._first.columns)
        by_function = self._first.parents[0].op == "key"
        for key, rows, more in parts:
            if columns < 2:
                key = key[0] if columns else None
            if by_function:
                key = hashable(key)
            if not more:
                yield key, iter(rows)
                continue
            later = later_parts()
            yield key, chain(rows, chain.from_iterable(later))
            self._words[SKIPPING] = self._words[POSITION] + 1
            for _ in later:
                pass

    def _node(self, node: Node, function: Any, then: Push, reads_borrowed: bool) -> Push:
        words = self._words

        def map_item(item: Any) -> None:
            result = function(item)
            words[RETURNED] = 1
            if result is None:
                raise _mistake(node, "returned None; return the item, or drop it with filter or flat_map")
            then(result)

        def filter_item(item: Any) -> None:
            keep = function(item)
            words[RETURNED] = 1
            if keep:
                then(item)

        def add_key(item: Any) -> None:
            key = function(item)
            words[RETURNED] = 1
            if node.keeps_columns and isinstance(item, dict) and node.name in item and _differ(item[node.name], key):
                raise MistakeError(
                    f"group_by(key={node.function_name}) at {node.position} would replace the row's own column {node.name!r}; "
                    "map() the key to a column of another name, and group by that"
                )
            then({ITEM_COLUMN: item, node.name: key})  # The child merges the two if the item is a row.

        def flat_map_item(item: Any) -> None:
            results = function(item)
            words[RETURNED] = 1
            for result in _each(node, results):
                words[RETURNED] = 1
                then(result)

        def reduce_group(group: Any) -> None:
            results = function(*group)
            words[RETURNED] = 1
            for result in _each(node, results):
                words[RETURNED] = 1
                then(result)

        if node.op == "map_batches":
            return self._batcher(node.size, flat_map_item, reads_borrowed)
        pushes: dict[str, Push] = {
            "map": map_item,
            "filter": filter_item,
            "key": add_key,
            "flat_map": flat_map_item,
            "reduce": reduce_group,
        }
        return pushes.get(node.op, then)

    def _split(self, function: Any, when_true: Push, when_false: Push) -> Push:
        words = self._words

        def split_item(item: Any) -> None:
            side = when_true if function(item) else when_false
            words[RETURNED] = 1
            side(item)

        return split_item

    def _batcher(self, size: int, use: Push, must_copy: bool) -> Push:
        words = self._words
        batch: list[Any] = []

        def flush() -> None:
            nonlocal batch
            if batch:
                full, batch = batch, []
                words[IN_BATCH] += 1
                use(full)
                words[IN_BATCH] -= 1

        def add(item: Any) -> None:
            batch.append(_copy(item) if must_copy else item)
            if len(batch) == size:
                flush()

        self._flushes.append(flush)
        return add

    def _emitter(self, result: int) -> Push:
        dump, write = self._dump, self._wire.items.write
        prefix = RESULT + result.to_bytes(2, "little")

        def emit(item: Any) -> None:
            if result:
                write(prefix)
            try:
                dump(item)
            except (ValueError, RecursionError):
                _refuse_endless(item)
                raise

        return emit

    def _row_emitter(self, result: int, node: Node) -> Push:
        """Return an emitter for a node whose items are the stage's own rows, which the child may have kept."""
        wire, write = self._wire, self._wire.items.write
        emit_whole, emit_key = self._emitter(result), self._emitter(0)
        is_keyed = node.op == "key"
        mark = (RESULT + result.to_bytes(2, "little") if result else b"") + (KEYED_RECORD if is_keyed else KEPT_RECORD)

        def emit(item: Any) -> None:
            if not wire.rows_are_kept:
                emit_whole(item)
                return
            write(mark)
            if is_keyed:
                emit_key({ITEM_COLUMN: None, node.name: item[node.name]})

        return emit

    def _fan_out(self, emitters: list[Push], readers: list[int], copy_all: bool) -> Push:
        """Return what gives an item to all that take it. Only the last reader may have the item itself."""
        takers = [*emitters, *(_copying(self._pushes[reader]) for reader in readers)]
        if readers and not copy_all:
            takers[-1] = self._pushes[readers[-1]]
        if len(takers) == 1:
            return takers[0]

        def give_all(item: Any) -> None:
            for take in takers:
                take(item)

        return give_all


def _differ(stored: Any, key: Any) -> bool:
    return stored is not key and hashable(stored) != hashable(key)


def _copying(push: Push) -> Push:
    return lambda item: push(item if type(item) is str else _copy(item))


def _copy(item: Any) -> Any:
    try:
        return copy(item)
    except RecursionError:
        _refuse_endless(item)
        raise


def _refuse_endless(item: object) -> None:
    field = endless_field(item)
    if field:
        raise MistakeError(f"{field} holds itself, or its lists and dicts are nested more than 100 deep") from None


def _each(node: Node, results: Any) -> Any:
    cls = type(results)
    if cls is not list and (isinstance(results, _SINGLE) or not (hasattr(cls, "__iter__") or hasattr(cls, "__getitem__"))):
        what = "None" if results is None else f"one {cls.__name__}"
        raise _mistake(node, f"returned {what}; yield each item, or return a list of them")
    return results


def _mistake(node: Node, what: str) -> MistakeError:
    return MistakeError(f"{node.op}({node.function_name}) at {node.position} {what}")
