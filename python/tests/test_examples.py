"""Runs the examples in the package's docstrings. Those of a Dataset's methods become jobs on the real engine."""

import doctest
import importlib
import pkgutil
from pathlib import Path

import pytest

import sheaf
from sheaf._node import Node

MODULES = [sheaf, *(importlib.import_module("sheaf." + module.name) for module in pkgutil.iter_modules(sheaf.__path__))]
EXAMPLES = [example for module in MODULES for example in doctest.DocTestFinder().find(module) if example.examples]

# The example's statements are the job's function, in which rows() and lines() take the next input, and run() takes the result.
JOB = """
import sheaf
@sheaf.job
def example({parameters}):
    inputs, results = iter([{names}]), []
    rows = lines = lambda *items: next(inputs)
    run = lambda result: results.append(result) or []
    {statements}
    return results[0]
"""


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example):
    inputs, annotations = {}, {}

    def add_input(annotation, items):
        name = f"input{len(inputs)}"
        inputs[name], annotations[name] = items, annotation
        return sheaf.Dataset(Node("rows"))

    def run(_):
        source = JOB.format(
            parameters=", ".join(f"{name}: sheaf.{annotation}" for name, annotation in annotations.items()),
            names=", ".join(inputs),
            statements="".join(step.source for step in example.examples).replace("\n", "\n    "),
        )
        Path("example.py").write_text(source)
        module = {"__file__": "example.py"}
        exec(compile(source, "example.py", "exec"), module)
        return sheaf.test(module["example"], **inputs)

    Path("books").mkdir()
    Path("books/hamlet.txt").write_text("to be\n")
    example.globs.update(run=run, rows=lambda *items: add_input("Rows", items), lines=lambda *items: add_input("Lines", items))
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
