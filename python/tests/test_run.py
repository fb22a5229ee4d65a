"""sheaf.run and sheaf.test, on the real engine."""

import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import jobs
import pytest

import sheaf

DOCS = [
    {"url": "/a", "lang": "en", "text": "a b"},
    {"url": "/b", "lang": "de", "text": "kurz"},
    {"url": "/a", "lang": "en", "text": "a copy"},
]


def test_values_go_in_and_come_out_whole():
    rows = [
        {"a": None, "b": True, "c": 2**70, "d": 1.0, "e": Decimal("10.50"), "f": "é\n", "g": b"\xff", "h": float("inf")},
        {"a": date(2026, 1, 5), "b": time(10, 15), "c": datetime(2026, 1, 5, 1), "d": datetime(2026, 1, 5, tzinfo=timezone.utc)},
        {"nested": [1, "a", {"day": date(2026, 1, 5), "by_number": {7: []}}]},
        {},
    ]
    text = ["a\tb", "", "é\udcff", " "]
    results = sheaf.test(jobs.unchanged, rows=rows, text=text)
    assert repr(results) == repr({"rows": rows, "seen": [{"repr": ascii(row)} for row in rows], "text": text})


def test_empty_inputs():
    assert sheaf.test(jobs.unchanged, rows=[], text=[]) == {"rows": [], "seen": [], "text": []}


def test_parameters_reach_the_tasks():
    Path("table").write_text("oats")
    values = {"day": date(2026, 1, 5), "price": Decimal("1.50"), "mode": jobs.Mode.EXACT, "langs": ["a,b", "c"], "limit": None}
    [seen] = sheaf.test(jobs.settings, text=["x"], table=Path("table"), **values)
    assert seen == repr(("oats", date(2026, 1, 5), Decimal("1.50"), "EXACT", ["a,b", "c"], None))


def test_a_result_is_a_list_however_it_would_be_written():
    assert sheaf.test(jobs.clean, docs=DOCS, min_words=2) == {"clean": [DOCS[0] | {"score": 30}], "short": [DOCS[1]]}


def test_strings():
    assert sheaf.test(jobs.strings, text=["b", "aa", "B", "b"]) == {
        "distinct": ["B", "aa", "b"],
        "folded": ["aa", "b"],
        "sorted": ["B", "aa", "b", "b"],
        "by_length": [{"key": 1, "words": ["b", "B", "b"]}, {"key": 2, "words": ["aa"]}],
        "count": [{"n": 4}],
    }


def test_tables_from_files():
    Path("sales.csv").write_text("region,customer,amount\nnorth,1,10.5\nsouth,2,4.25\nnorth,1,2\n")
    Path("customers.csv").write_text("id,name\n1,Ada\n")
    assert sheaf.test(jobs.tables, sales="sales.csv", customers=[Path("customers.csv")]) == {
        "left": [{"customer": "1", "name": "Ada"}, {"customer": "1", "name": "Ada"}, {"customer": "2", "name": None}],
        "anti": [{"amount": Decimal("4.25")}],
        "totals": [
            {"region": "north", "total": Decimal("12.50"), "mean": 6.25},
            {"region": "south", "total": Decimal("4.25"), "mean": 4.25},
        ],
        "best": [{"amount": Decimal("10.50")}, {"amount": Decimal("4.25")}],
        "pairs": ["('north', '1')", "('south', '2')"],
        "changed": [{"n": 3}],
    }


def test_files():
    Path("a.bin").write_bytes(b"\0" * 3)
    Path("b.bin").write_bytes(b"\0")
    assert sheaf.test(jobs.sizes, files=["a.bin", Path("b.bin")]) == [{"name": "a.bin", "size": 3}, {"name": "b.bin", "size": 1}]


def test_a_failure_has_the_traceback_and_the_row():
    with pytest.raises(sheaf.JobError) as raised:
        sheaf.test(jobs.inverses, rows=[{"n": 2}, {"n": 0}])
    for text in ('jobs.py", line', "in invert", "ZeroDivisionError", "row 2"):
        assert text in str(raised.value)
    assert "sheaf-test-" not in str(raised.value)
    assert raised.value.status["state"] == "failed"
    assert sheaf.test(jobs.inverses, rows=[{"n": 2}, {"n": 0}], max_bad_records=1) == [{"inverse": 0.5}]


def test_run_writes_the_output_and_takes_flags():
    Path("docs.csv").write_text("url,lang,text\n/a,en,a b\n/b,de,kurz\n")
    status = sheaf.run(jobs.clean, docs="docs.csv", output="out", min_words=2, name="nightly")
    assert status["name"] == "nightly"
    assert {result["name"]: result["records"] for result in status["results"]} == {"clean": 1, "short": 1}
    assert [n for name, n in status["counters"].items() if name.endswith("scored")] == [1]
    assert list(Path("out/clean/lang=en").glob("part-*.parquet"))
    assert list(Path("out/short").glob("part-*.csv.gz"))
    with pytest.raises(sheaf.JobError, match="--overwrite"):
        sheaf.run(jobs.clean, docs="docs.csv", output="out", min_words=1)
    sheaf.run(jobs.clean, docs=[Path("docs.csv")], output=Path("out"), min_words=1, overwrite=True)
    assert Path("out/clean/lang=de").is_dir()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "needs its input: add rows="),
        ({"rows": {"n": 1}}, TypeError, "a list of dict, not dict"),
        ({"rows": [{"n": 1}, 7]}, TypeError, r"rows\[1\] must be a dict"),
        ({"rows": [{"n": {1}}]}, sheaf.JobError, 'row 1: the field "n" has the type set'),
        ({"rows": [], "lable": "a"}, TypeError, "Did you mean 'label'"),
        ({"rows": [], "label": None}, TypeError, "None would reach the job as ''"),
        ({"rows": [], "label": len}, TypeError, "travels as text"),
        ({"rows": "missing.csv"}, sheaf.JobError, "missing.csv"),
    ],
)
def test_wrong_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        sheaf.test(jobs.inverses, **arguments)


SCRIPT = """import sheaf
@sheaf.job
def upper(text: sheaf.Lines):
    return text.map(str.upper)
if %s:
    print(sheaf.test(upper, text=["a"]))
"""


def test_a_script_runs_its_own_job(python):
    assert python("script.py", script=SCRIPT % '__name__ == "__main__"').stdout == "['A']\n"


def test_a_script_with_no_guard_is_told_so(python):
    assert 'Put this call under `if __name__ == "__main__":`' in python("script.py", script=SCRIPT % "True").stderr


def test_a_job_with_no_file_is_refused_with_the_way_out(python):
    assert "from upper_job import upper" in python("-c", SCRIPT % "True").stderr


def test_a_job_inside_a_function_is_refused():
    @sheaf.job
    def inner(text: sheaf.Lines):
        return text

    with pytest.raises(TypeError, match="Move it to the top level"):
        sheaf.test(inner, text=[])


def test_no_binary(monkeypatch):
    monkeypatch.setattr("sheaf._binary.__file__", "outside/any/wheel.py")
    monkeypatch.setenv("SHEAF_BINARY", sys.executable + "-missing")
    with pytest.raises(FileNotFoundError, match="SHEAF_BINARY"):
        sheaf.test(jobs.inverses, rows=[])
