package python

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// numbered returns the rows {"n":from} to {"n":to-1}.
func numbered(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, "{\"n\":%d}\n", n)
	}
	return text.String()
}

func TestFusedFunctionsKeepOrderOverManyFrames(t *testing.T) {
	o := job{
		result: `rows.filter(lambda r: r["n"] % 2 == 0).flat_map(lambda r: (r["n"], r["n"] + 1)).map_batches(list, size=7).map(lambda n: {"n": n})`,
		files:  []string{numbered(0, 30_000), "", numbered(30_000, 30_002)},
	}.succeed(t)
	wantLines(t, o.lines, lines(numbered(0, 30_002))...)
}

func TestBatchesAreFullWhateverTheFrames(t *testing.T) {
	o := job{result: `rows.map_batches(lambda b: [{"size": len(b)}], size=9000)`, files: []string{numbered(0, 20_000)}}.succeed(t)
	wantLines(t, o.lines, `{"size":9000}`, `{"size":9000}`, `{"size":2000}`)
}

func TestAClassIsBuiltOnceForAllTasksAndOnlyForItsStage(t *testing.T) {
	o := job{
		code: `
built = []
class Model:
    def __init__(self, name):
        built.append(name)
        sheaf.count("built")
    def __call__(self, row):
        return {"built": built}
class Later:
    def __init__(self):
        built.append("later")
    def __call__(self, key, rows):
        yield {"key": key, "rows": len(list(rows)), "built": built}`,
		result: `rows.map(Model, init={"name": "model"}).group_by("built").reduce(Later)`,
		files:  []string{numbered(0, 2), numbered(2, 3), numbered(3, 4)},
	}.succeed(t)
	wantLines(t, o.lines, `{"key":["model"],"rows":4,"built":["model","later"]}`)
	if len(o.counters) > 0 {
		t.Errorf("counters that depend on the number of processes: %v", o.counters)
	}
}

func TestAChangedDictShowsNowhereElse(t *testing.T) {
	const code = `
def again(row):
    row["list"] = []
    for i in range(2):
        row["list"].append(i)
        yield row
shared = {}
def same(row):
    shared["n"] = row["n"]
    return shared
def pop(row):
    return {"popped": row.pop("list").pop()}
def spoil(row):
    row["in"]["a"].append(1)
    return False
def branches(rows):
    return rows.filter(spoil).union(rows.filter(bool), rows.filter(spoil))`
	for result, want := range map[string][]string{
		`rows.flat_map(again)`:          {`{"n":1,"in":{"a":[]},"list":[0]}`, `{"n":1,"in":{"a":[]},"list":[0,1]}`},
		`rows.flat_map(again).map(pop)`: {`{"popped":0}`, `{"popped":1}`},
		`branches(rows)`:                {`{"n":1,"in":{"a":[]}}`},
		`rows.flat_map(lambda r: [r, {"n": 2}]).map(same).filter(bool).map_batches(list, size=5)`: {`{"n":1}`, `{"n":2}`},
	} {
		wantLines(t, job{code: code, result: result, files: []string{`{"n":1,"in":{"a":[]}}`}}.succeed(t).lines, want...)
	}
}

func TestAFunctionChangesOnlyWhatItAssigns(t *testing.T) {
	o := job{
		result: `rows.map(lambda r: {**r, "b": r["b"] + 1, "c": 1})`,
		files:  []string{`{"a":1.50,"b":1.50,"c":1.0,"d":[1e2,-0],"e":"\udc80"}`},
	}.succeed(t)
	wantLines(t, o.lines, `{"a":1.50,"b":2.5,"c":1,"d":[1e2,-0],"e":"\udc80"}`)
}

func TestGroupsAreStreamedAndNeedNotBeRead(t *testing.T) {
	o := job{
		code: `
import itertools
def key(row):
    return (row["n"] // 40_000,) if row["n"] < 120_000 else (row["n"],)
def total(key, rows):
    wanted = {(0,): 0, (1,): None, (2,): 20_000}.get(key)
    yield {"key": key[0], "sum": sum(row["n"] for row in itertools.islice(rows, wanted))}`,
		result: `rows.group_by(key=key).reduce(total)`,
		files:  []string{numbered(0, 130_000)},
	}.succeed(t)
	want := []string{`{"key":0,"sum":0}`, `{"key":1,"sum":2399980000}`, `{"key":2,"sum":1799990000}`}
	for n := 120_000; n < 130_000; n++ {
		want = append(want, fmt.Sprintf(`{"key":%d,"sum":%d}`, n, n))
	}
	wantLines(t, o.lines, want...)
}

func TestPrintsForksAndThreadsLeaveTheWireAlone(t *testing.T) {
	o := job{
		code: `
import subprocess, threading
def noisy(row):
    print("printed", "\udc80", sys.stdin.read())
    os.write(1, b"written\n")
    subprocess.run("echo a >&3; echo b >&4; echo spawned", shell=True, close_fds=False, stderr=subprocess.DEVNULL)
    thread = threading.Thread(target=sheaf.count, args=("by a thread", 2))
    thread.start()
    thread.join()
    if os.fork() == 0:
        return {"from": "a fork" * 100_000}
    os.wait()
    (sheaf.output_dir() / f"{os.environ['SHEAF_RUN']}.txt").write_text(os.environ["PYTHONHASHSEED"])
    return row`,
		result: `rows.map(noisy)`,
		files:  []string{numbered(0, 2), numbered(2, 3)},
	}.succeed(t)
	wantLines(t, o.lines, lines(numbered(0, 3))...)
	wantParts(t, o.log, `printed \udc80`, "written", "spawned")
	wantLines(t, lines(read(t, filepath.Join(o.outputDir, "map-00001.txt"))), "0")
	if o.counters["by a thread"] != 6 {
		t.Errorf("counters: %v", o.counters)
	}
}

// Python cannot hold the integer, so the job succeeds only if that is not sent.
func TestColumnsThatNoFunctionLooksAtAreNotSent(t *testing.T) {
	j := job{
		code:   "def double(row):\n    return 2 * row['n'] + row.get('absent', 1)",
		result: `rows.filter(lambda r: r["keep"]).map(lambda r: {"n": double(r)})`,
		files:  []string{`{"huge":` + strings.Repeat("9", 100_001) + `,"n":2,"keep":true}` + "\n" + `{"keep":false}`},
	}
	wantLines(t, j.succeed(t).lines, `{"n":5}`)
	j.result = "rows.map(lambda r: {'n': len(r)})"
	wantParts(t, j.run(t).problem.GetMessage(), `the field "huge": an integer has more than 100000 digits`, "/in/a.jsonl:1")
}
