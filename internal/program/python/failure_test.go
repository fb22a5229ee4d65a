package python

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// failing has a function that does something on line 5 of its file, for the row with this number.
func failing(n int, statement string) string {
	return fmt.Sprintf("def f(row):\n    sheaf.count('seen')\n    if row['n'] == %d:\n        %s\n    return row\n", n, statement)
}

const (
	crash = "import ctypes; ctypes.string_at(0)"
	stall = "time.sleep(60)"
)

func TestAFailureNamesItsCauseAndItsRow(t *testing.T) {
	const failed, permanent = model.Problem_CLASS_FAILED, model.Problem_CLASS_PERMANENT
	for _, c := range []struct {
		statement, message, log string
		class                   model.Problem_Class
	}{
		{"1 / 0", "ZeroDivisionError: division by zero (job.py:5, in f)", "last):\n  File \"job.py\", line 5, in f\n    1 / 0", failed},
		{"sys.exit(0)", "SystemExit: 0 (job.py:5, in f)", "", failed},
		{"sheaf.count(1)", "TypeError: count() takes a str and an int", "", failed},
		{crash, "Python crashed (signal: segmentation fault)", `File "job.py", line 5 in f`, failed},
		{"os._exit(0)", "Python ended with exit status 0", "", failed},
		{"os.kill(os.getpid(), 9)", "may have run out of memory", "", failed},
		{"os.write(4, b'hello')", "written to Sheaf's own descriptors", "", failed},
		{stall, "stalled: no function has returned or yielded for 500ms", `File "job.py", line 5 in f`, failed},
		{"return None", "map(f) at job.py:10 returned None", "", permanent},
		{"row['a'] = [0, {'b': object()}]", `the field "a"[1]["b"] has the type object`, "", permanent},
		{"row['a'] = row", "the field 'a' holds itself", "", permanent},
		{"for _ in range(60): row = [row, row]", "an item is larger than", "", permanent},
	} {
		j := job{code: failing(9000, c.statement), result: "rows.map(f)", files: []string{numbered(0, 30_000)}}
		if c.statement == stall {
			j.stall = 500 * time.Millisecond
		}
		o := j.run(t)
		wantParts(t, o.problem.GetMessage(), c.message)
		if !strings.Contains(c.statement, "hello") {
			wantParts(t, o.problem.GetMessage(), `, at the row {"n":9000} of /in/a.jsonl:9001`)
		}
		wantParts(t, o.log, c.log)
		if o.problem.GetClass() != c.class || strings.Contains(o.log, "/sheaf/_") || strings.Contains(o.log, "runpy") {
			t.Errorf("%s: got %v, and the log:\n%s", c.statement, o.problem.GetClass(), o.log)
		}
	}
}

func TestAFailureInABatchOrAGroupSaysSo(t *testing.T) {
	for result, want := range map[string]string{
		`rows.map_batches(lambda b: [f(r) for r in b], size=10)`:         `in f), in a batch that ends at the row {"n":9009} of /in/a.jsonl:9010`,
		`rows.map_batches(lambda b: [f(r) for r in b], size=99_999)`:     `in a batch that ends at the row {"n":29999} of /in/a.jsonl:30000`,
		`rows.group_by("n").reduce(lambda key, rows: map(f, rows))`:      `in f), at the key 9000`,
		`rows.group_by("n").reduce(lambda key, rows: {"n": key})`:        `returned one dict; yield each item, or return a list of them, at the key 0`,
		`rows.group_by(key=bool).reduce(lambda key, rows: map(f, rows))`: `in f), at the key true`,
	} {
		o := job{code: failing(9000, "1 / 0"), result: result, files: []string{numbered(0, 30_000)}}.run(t)
		if !strings.HasSuffix(o.problem.GetMessage(), want) {
			t.Errorf("%s: got %v, want it to end with %s", result, o.problem, want)
		}
	}
}

func TestAnotherGraphFailsTheJob(t *testing.T) {
	o := job{result: `rows.map(dict) if "python-" in os.getcwd() else rows.filter(bool)`, files: []string{numbered(0, 1)}}.run(t)
	if o.problem.GetClass() != model.Problem_CLASS_PERMANENT || !strings.Contains(o.problem.GetMessage(), "another graph") {
		t.Errorf("got %v", o.problem)
	}
}

func TestSlowWorkIsNoStall(t *testing.T) {
	o := job{
		code: `
class Model:
    def __init__(self):
        began = time.monotonic()
        while time.monotonic() < began + 1.6:
            pass
    def __call__(self, batch):
        for row in batch:
            time.sleep(0.1)
            yield row`,
		result: "rows.map_batches(Model, size=16)", files: []string{numbered(0, 16)}, stall: time.Second,
	}.succeed(t)
	wantLines(t, o.lines, lines(numbered(0, 16))...)
}

func TestAClassThatWaitsForEverStalls(t *testing.T) {
	code := "class Model:\n    def __init__(self):\n        time.sleep(60)\n    def __call__(self, row):\n        return row"
	o := job{code: code, result: "rows.map(Model)", files: []string{numbered(0, 1)}, stall: 500 * time.Millisecond, badRecords: 5}.run(t)
	wantParts(t, o.problem.GetMessage(), "stalled: Python has neither used the CPU nor read")
	wantParts(t, o.log, `File "job.py", line 4 in __init__`)
}

func TestBadRecordsLeaveNothing(t *testing.T) {
	const leaves = `
def before(row):
    if row["n"] % 100 == 0:
        (sheaf.output_dir() / str(row["n"])).touch()
    yield row | {"n": -1}
    yield row
def batch(rows):
    return [f(row) for row in rows]
`
	for _, c := range []struct{ statement, then, cause string }{
		{"1 / 0", "map(f)", "ZeroDivisionError: division by zero (job.py:5, in f)"},
		{"1 / 0", "map_batches(batch, size=50)", "ZeroDivisionError: division by zero (job.py:5, in f)"},
		{"return {'a': {1}}", "map(f)", `the field \"a\" has the type set`},
		{"return {'a': {1}}", "map_batches(batch, size=50)", `the field \"a\" has the type set`},
		{crash, "map(f)", "Python crashed (signal: segmentation fault)"},
		{"os._exit(1)", "map_batches(batch, size=50)", "Python ended with exit status 1"},
		{stall, "map(f)", `stalled"`},
	} {
		j := job{code: failing(700, c.statement) + leaves, result: "rows.flat_map(before)." + c.then, files: []string{numbered(0, 1200)}, badRecords: 1}
		if c.statement == stall {
			j.stall = 500 * time.Millisecond
		}
		o := j.succeed(t)
		var want []string
		for _, line := range lines(numbered(0, 700) + numbered(701, 1200)) {
			want = append(want, `{"n":-1}`, line)
		}
		wantLines(t, o.lines, want...)
		wantParts(t, strings.Join(o.rejected, "\n"), `{"file":"/in/a.jsonl","line":701,"record":"{\"n\":700}","error":"`+c.cause)
		files, _ := filepath.Glob(filepath.Join(o.outputDir, "[0-9]*"))
		if len(o.rejected) != 1 || o.counters["seen"] != 2*1199 || len(files) != 11 || slices.Contains(files, filepath.Join(o.outputDir, "700")) {
			t.Errorf("%v: rejected %v, counted %v, and left %v", c, o.rejected, o.counters, files)
		}
	}
}

func TestManyBadRecordsAndTheLimit(t *testing.T) {
	for _, result := range []string{"rows.map(f)", "rows.map_batches(lambda b: [f(r) for r in b], size=16)"} {
		j := job{code: "def f(row):\n    assert row['n'] % 10 > 1\n    return row", result: result, files: []string{numbered(0, 1000)}, badRecords: 200}
		o := j.succeed(t)
		if len(o.lines) != 800 || len(o.rejected) != 200 {
			t.Errorf("%s: got %d rows, and %d rejected", result, len(o.lines), len(o.rejected))
		}
		j.badRecords = 199
		wantParts(t, j.run(t).problem.GetMessage(), "--max-bad-records", "/in/a.jsonl:1: AssertionError")
	}
}

func TestAFailureThatDoesNotRepeatBlamesNoRecord(t *testing.T) {
	code := failing(3, "assert next(tries)") + "tries = iter(range(100))"
	o := job{code: code, result: "rows.map(f)", files: []string{numbered(0, 5)}, badRecords: 5}.run(t)
	wantParts(t, o.problem.GetMessage(), "AssertionError", "sets none aside", `at the row {"n":3}`)
}

func TestAFullDiskBlamesTheWorkerAndNoRecord(t *testing.T) {
	const full = "OSError(28, 'No space left on device')"
	for statement, badRecords := range map[string]int64{"raise " + full: 0, "raise ValueError('not saved') from " + full: 5} {
		o := job{code: failing(3, statement), result: "rows.map(f)", files: []string{numbered(0, 5)}, badRecords: badRecords}.run(t)
		if o.problem.GetClass() != model.Problem_CLASS_UNFIT || len(o.rejected) > 0 {
			t.Errorf("%s: got %v, and rejected %v", statement, o.problem, o.rejected)
		}
	}
}
