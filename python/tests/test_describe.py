"""The graph that a job's file gives, and the mistakes that are found before any data is read."""

import json
import re
import sys
from pathlib import Path

import pytest

from sheaf import _describe

HEAD = """import sheaf
class Model:
    def __init__(self, path, threads=1): ...
    def __call__(self, item): ...
def words(line): yield line
@sheaf.job
def clean(docs: sheaf.Rows, min_words: int = 50):
    """
DEFINITION, BODY = 6, 8


@pytest.fixture
def describe(capfd, monkeypatch):
    """Return a job's graph, or else what is reported."""

    def describe(source, *flags, file="clean.py"):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(source)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr(sys, "argv", list(sys.argv))
        status = _describe.main([*flags, file])
        sys.modules.pop("clean", None)
        out, err = capfd.readouterr()
        return err if status else json.loads(out)

    return describe


def test_a_shared_node_comes_once_and_an_unused_one_never(describe):
    graph = describe(HEAD + "docs.map(str); a, b = docs.split(bool); return {'a': a, 'all': a.union(b).output(format='csv')}")
    assert [(node["op"], node.get("reads")) for node in graph["nodes"]] == [
        ("OP_ROWS", None),
        ("OP_SPLIT", [0]),
        ("OP_BRANCH", [1]),
        ("OP_BRANCH", [1]),
        ("OP_UNION", [2, 3]),
    ]
    assert [(result["name"], result["node"], result["format"]) for result in graph["results"]] == [("a", 2, ""), ("all", 4, "csv")]
    assert graph["nodes"][1]["position"] == f"clean.py:{BODY}"


def test_a_long_chain_needs_no_recursion(describe):
    assert len(describe(HEAD + "for _ in range(3000): docs = docs.select('a')\n    return docs")["nodes"]) == 3001


def test_the_digest_follows_the_graph_and_not_its_place(describe):
    source = HEAD + "return docs.group_by().top(min_words)"
    assert describe(source)["digest"] == describe("\n\n" + source, file="elsewhere/clean.py")["digest"]
    assert describe(source)["digest"] != describe(source, "--param", "min_words=2")["digest"]


def test_postponed_annotations_and_paths(describe):
    graph = describe(
        "from __future__ import annotations\nfrom pathlib import Path\nfrom sheaf import Lines, job\n@job\n"
        "def clean(text: Lines, *, a: Path, b: Path = 'b.bin', c: Path | None = None, n=1):\n"
        "    return text.group_by().top(n + len(a.suffix + b.suffix))",
        *("--param", "a=x=y.db", "--param", "n=10"),
    )
    assert graph["path_params"] == {"a": "x=y.db", "b": "b.bin"}
    assert (graph["nodes"][0]["op"], graph["nodes"][1]["top"]) == ("OP_LINES", "17")


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("return docs.map(words('a'))", BODY, "not generator. Pass the function itself"),
        ("return docs.map(words)", BODY, "Use flat_map()"),
        ("return docs.filter(lambda: True)", BODY, "calls lambda(item), but it is defined as lambda()"),
        ("return docs.group_by().reduce(words)", BODY, "calls words(key, rows)"),
        ("return [doc for doc in docs]", BODY, "cannot be iterated"),
        ("return docs.filter(docs['n'] > 1)", BODY, "Pass a function"),
        ("return docs.flatmap(words)", BODY, "Did you mean 'flat_map'?"),
        ("return docs.top(3)", BODY, "comes after group_by()"),
        ("return docs.group_by('a')", BODY, "group_by() needs .aggregate"),
        ("docs.group_by('a'); return docs", BODY, "group_by() needs .aggregate"),
        ("return docs.group_by('a').map(str)", BODY, "group_by() needs .aggregate"),
        ("return docs.union(docs.group_by('a'))", BODY, "group_by() needs .aggregate"),
        ("return docs.group_by(len)", BODY, "write group_by(key=len)"),
        ("return docs.distinct(key='url')", BODY, "write distinct('url')"),
        ("return docs.select(['a', 'b'])", BODY, "write select(*columns)"),
        ("return docs.map(len, init={})", BODY, "len is not a class"),
        ("return docs.map(Model)", BODY, "needs the argument 'path'"),
        ("return docs.map(Model, init={'paht': 1})", BODY, "Did you mean 'path'?"),
        ("return docs.map(type('Plain', (), {}))", BODY, "has no __call__"),
        ("return docs.map_batches(list, size=0)", BODY, "size to be from 1"),
        ("return docs.join('other.csv', on='id')", BODY, "takes an input of the job"),
        ("return docs.join(docs, on='id', how='outer')", BODY, "not 'outer'"),
        ("return docs.output().map(str)", BODY, "output() comes last"),
        ("return clean('docs/')", BODY, "run it with sheaf.run(clean, ...)"),
        ("docs.map(str)", DEFINITION, "clean() returned None"),
        ("return docs.split(bool)", DEFINITION, "returned tuple"),
        ("return {}", DEFINITION, "no result"),
        ("return {'../up': docs}", DEFINITION, "cannot be a directory"),
        ("return {'_SUCCESS': docs}", DEFINITION, "cannot be a directory"),
        ("return {'a': docs, 'A': docs}", DEFINITION, "are one directory"),
        ("return docs.map(", BODY, "SyntaxError"),
        ("import no_such_module", BODY, "ModuleNotFoundError"),
        ("raise SystemExit(0)", BODY, "SystemExit"),
    ],
)
def test_a_mistake_has_the_users_line_and_no_frame_of_sheafs(describe, body, line, message):
    report = describe(HEAD + body)
    frames = [text for text in report.splitlines() if text.startswith("  File ")]
    assert message in report
    assert report.count("Did you mean") <= 1
    assert f'clean.py", line {line}' in frames[-1]
    assert all("clean.py" in frame for frame in frames)


@pytest.mark.parametrize(
    ("parameters", "flags", "message"),
    [
        ("docs: sheaf.Rows, a: int, b", [], "needs --param a=... --param b=..."),
        ("docs: sheaf.Rows, size: int", ["--param", "sise=1"], "Did you mean 'size'?"),
        ("docs: sheaf.Rows, size: int", ["--param", "size=big"], "--param size: 'big' is not a valid int"),
        ("docs: sheaf.Rows", ["--param", "docs=a"], "give it with -i docs=PATH"),
        ("docs", [], "has no input"),
        ("docs: 'Rows'", [], "name 'Rows' is not defined"),
        ("*docs: sheaf.Rows", [], "cannot have *args"),
    ],
)
def test_a_mistake_in_the_parameters(describe, parameters, flags, message):
    report = describe(f"import sheaf\n@sheaf.job\ndef clean({parameters}): return docs", *flags)
    assert message in report
    # Python 3.10 blames a decorator's error on the line of the def.
    assert re.search(r'clean.py", line [23]', report)


def test_a_file_with_no_job_or_several(describe):
    assert "clean.py has no job" in describe("import sheaf")
    two = HEAD + "return docs\n@sheaf.job\ndef other(docs: sheaf.Rows): return clean(docs.select('a'))"
    assert "several jobs: clean, other. Name one, as in clean.py:clean" in describe(two)
    assert "no job named 'third'" in describe(two, "--job", "third")
    assert describe(two, "--job", "other")["name"] == "other"


@pytest.mark.parametrize("file", ["sheaf.py", "json.py", "tokenize.py"])
def test_a_file_that_would_hide_a_module(describe, file):
    assert "Rename it" in describe(HEAD + "return docs", file=file)


def test_importing_the_package_is_quick(python):
    loaded = python("-S", "-c", "import sys, sheaf; print(*sys.modules)").stdout.split()
    assert "sheaf" in loaded
    assert not {"typing", "inspect", "dataclasses", "re", "enum", "json", "decimal", "pathlib", "subprocess"} & set(loaded)
