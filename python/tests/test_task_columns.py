"""A stage gets fewer columns only if its functions cannot tell."""

import functools

import pytest

from sheaf._node import Node
from sheaf._task_columns import Columns


def columns(*steps):
    nodes = {i: Node(op, reads=(i - 1,)) for i, (op, _) in enumerate(steps)}
    return Columns(nodes, {i: function for i, (_, function) in enumerate(steps)}, [len(steps) - 1])


def helper(row):
    return row["b"] or helper(row)


def several(row):
    first = row["a"]
    return [first, row["c"], row.get("d"), row.get("e", 0), row.get("f", ""), helper(row)]


def assigns(row):
    row["a"] = 1


def renames(row):
    other = row
    return other


def nested(row):
    return lambda: row["a"]


class Model:
    def __call__(self, row):
        return self, row["a"]


@pytest.mark.parametrize(("function", "names"), [(several, list("abcdef")), (Model(), ["a"]), (lambda _: 1, [])])
def test_lookups_by_constant_names_are_found(function, names):
    assert columns(("map", function)).names == names


@pytest.mark.parametrize(
    "function",
    [
        assigns,
        renames,
        nested,
        dict,
        functools.partial(helper),
        lambda *rows: rows,
        lambda row: row,
        lambda row: {**row},
        lambda row: f"{row}",
        lambda row: "a" in row,
        lambda row: len(row) + 1,
        lambda row: row[row["a"]],
        lambda row: row["a" if row["b"] else "c"],
        lambda row: row["a" + row["b"]],
        lambda row: row.get("a".upper()),
        lambda row: row.get,
        lambda row: row.pop("a"),
        lambda row: (row, row["a"]),
        lambda row: (row or {})["b"],
        lambda row: (renames if row["a"] else helper)(row),
        lambda row: (helper if row["a"] else renames)(row),
        lambda row: max(helper, row),
        lambda row: renames(row)["a"],
        lambda row: locals(),
    ],
)
def test_any_other_use_means_all_columns(function):
    assert columns(("map", function)).names is None


def test_a_row_that_is_passed_on_is_followed():
    assert columns(("filter", Model()), ("map", helper), ("map", dict)).names == ["a", "b"]
    assert not columns(("filter", helper), ("map", helper)).passes_rows
    kept = columns(("filter", Model()), ("key", helper))
    assert (kept.names, kept.passes_rows) == (["a", "b"], True)
    assert columns(("key", helper), ("filter", helper)).names is None
    assert columns(("filter", helper), ("map_batches", helper)).names is None


def test_a_replaced_helper_is_noticed(monkeypatch):
    found = columns(("map", several))
    assert not found.replaced_helper()
    monkeypatch.setitem(globals(), "helper", renames)
    assert found.replaced_helper() == "helper"
