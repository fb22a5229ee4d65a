package plan

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// twoStages has a stage named first and one named last. Its capitals are for each case to fill in.
const twoStages = `import sheaf
TOP
def first(line):
    return {"word": EARLY}

def last(key, rows):
    yield {"last": LATE}
BOTTOM
@sheaf.job
def job(lines: sheaf.Lines):
    INSIDE
    return lines.map(first).group_by("word").reduce(last)AFTER
`

func pythonRequest(t *testing.T, file string) Request {
	return with(Request{Python: peers.PythonPath(t)}, Step{Program: file})
}

// fixed plans a job before and after an edit. It returns what has changed, and whether the first stage is kept.
func fixed(t *testing.T, r Request, edit func()) (changed string, keepsFirst bool) {
	t.Helper()
	was := planned(t, r)
	edit()
	diff := revised(was, planned(t, r), Keep{})
	return strings.Join(diff.Changed, ", "), diff.Keeps(0)
}

func TestNoEditToAPythonJobHides(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	const helper = "def helper(): return 'old'"
	// Each edit turns 'old' into 'new'.
	for _, c := range []struct {
		name                                    string
		top, early, late, bottom, inside, after string
		changed                                 string
		keepsFirst                              bool
	}{
		{name: "the last function", late: "'old'", changed: "last in job.py", keepsFirst: true},
		{name: "the first function", early: "'old'", changed: "first in job.py"},
		{name: "the last one's helper", top: helper, late: "helper()", changed: "helper in job.py", keepsFirst: true},
		{name: "indirect", top: helper + "\ndef outer(): return helper()", early: "outer()", late: "helper()", changed: "helper in job.py"},
		{name: "a global", top: "X = 'old'", early: "X", changed: "job.py"},
		{name: "a global that a helper gives", top: helper + "\nX = helper()", early: "X", late: "helper()", changed: "job.py"},
		{name: "default", top: "X = []\ndef helper(x=X.append('old')): pass", early: "X", late: "helper()", changed: "job.py"},
		{name: "a default that runs no code", top: "def helper(x: str | None = 'old'): return x", late: "helper()", changed: "helper in job.py", keepsFirst: true},
		{name: "an annotation that runs", top: "X = []\ndef helper(x: X.append('old') = 0): pass", early: "X", late: "helper()", changed: "job.py"},
		{name: "a decorator that registers", top: "X = []\ndef register(f): X.append(f); return f\n@register\n" + helper, early: "X[0]()", late: "helper()", changed: "job.py"},
		{name: "a cache", top: "import functools\n@functools.lru_cache(maxsize=9)\n" + helper, late: "helper()", changed: "helper in job.py", keepsFirst: true},
		{name: "a class", top: "class Model:\n  n = 1\n  def __call__(self, row): return {'a': 'old'}", after: ".map(Model)", changed: "Model in job.py", keepsFirst: true},
		{name: "a class's body", top: "X = []\nclass Model:\n  X.append('old')", early: "X", late: "Model()", changed: "job.py"},
		{name: "a base that registers", top: "X = []\nclass Base:\n  def __init_subclass__(cls): X.append(cls)\nclass Model(Base):\n  a = 'old'", early: "X[0].a", late: "Model()", changed: "job.py"},
		{name: "subclasses", top: "class Base: pass\nclass Model(Base):\n  a = 'old'", early: "Base.__subclasses__()[0].a", late: "Model()", changed: "Model in job.py, a function that can be looked up in job.py"},
		{name: "global", top: "def helper():\n  global X\n  X = 'old'\nhelper()", early: "X", late: "helper()", changed: "job.py"},
		{name: "globals", early: "globals()['la' + 'st']", late: "'old'", changed: "a function that can be looked up in job.py, last in job.py"},
		{name: "eval", top: "X = lambda: eval('la' + 'st')", early: "X()", late: "'old'", changed: "job.py"},
		{name: "getattr", top: "import sys\nME = sys.modules[__name__]", early: "getattr(ME, 'la' + 'st')", late: "'old'", changed: "job.py"},
		{name: "its own import", top: "import job as me", early: "me.last", late: "'old'", changed: "job.py"},
		{name: "a module that imports it", top: "import back", early: "back.get()", late: "'old'", changed: "job.py"},
		{name: "a later function that looks up", top: helper, late: "eval('1') + helper()", changed: "a function that can be looked up in job.py, helper in job.py", keepsFirst: true},
		{name: "a name in a string", early: "line.query('@last(x)')", late: "'old'", changed: "last in job.py"},
		{name: "a column of that name", early: "line['last']", late: "'old'", changed: "last in job.py", keepsFirst: true},
		{name: "a redefinition", top: "def helper(): return 1", early: "helper()", bottom: helper, changed: "job.py"},
		{name: "a builtin that is hidden", top: "def len(x): return 'old'", early: "len(line)", late: "len(key)", changed: "len in job.py"},
		{name: "alias", bottom: "X = last", early: "X", late: "'old'", changed: "job.py"},
		{name: "a global lambda", top: "X = lambda: 'old'", early: "X()", changed: "job.py"},
		{name: "a later lambda", after: ".map(lambda row: {'a': 'old'})", changed: "lambda 1 in job.py", keepsFirst: true},
		{name: "an earlier lambda", inside: "lines = lines.map(lambda line: 'old')", changed: "lambda 1 in job.py"},
		{name: "an earlier lambda's helper", top: helper, inside: "lines = lines.map(lambda line: helper())", late: "helper()", changed: "helper in job.py"},
		{name: "a function in the job's", inside: "def inner(row): return {'a': 'old'}", after: ".map(inner)", changed: "inner in job.py", keepsFirst: true},
		{name: "a partial", top: "from functools import partial\ndef f(row, n): return {'a': 'old'}", after: ".map(partial(f, n=1))", changed: "f in job.py", keepsFirst: true},
		{name: "one function in two stages", top: "def both(x): return x or 'old'", inside: "lines = lines.map(both)", after: ".map(both)", changed: "both in job.py"},
		{name: "another kind of map", top: "class Pool:\n  def map(self, f): X.append(f(1))\nX = []\ndef f(row): return 'old'", early: "X", inside: "Pool().map(f)", after: ".map(f)", changed: "job.py"},
		{name: "the job's function", inside: "n = 'old'", changed: "job.py"},
		{name: "a function that nothing names", top: helper, changed: "job.py"},
		{name: "a comment", top: "# 'old'", changed: "job.py, but nothing in it that a task runs", keepsFirst: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t)
			write(t, "back.py", "def get():\n  import job\n  return job.last")
			text := strings.NewReplacer("TOP", c.top, "EARLY", cmp.Or(c.early, "line"), "LATE", cmp.Or(c.late, "key"),
				"BOTTOM", c.bottom, "INSIDE", c.inside, "AFTER", c.after).Replace(twoStages)
			write(t, "job.py", text)
			changed, keepsFirst := fixed(t, pythonRequest(t, "job.py"), func() {
				write(t, "job.py", "\n\n"+strings.Replace(text, "'old'", "'new'", 1)) // Every line moves too.
			})
			testkit.Equal(t, []any{changed, keepsFirst}, []any{c.changed, c.keepsFirst})
		})
	}
}

func TestWhatAPythonStageUsesOutsideItsFile(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	replace := func(old, now string) func() {
		return func() {
			write(t, "job.py", strings.Replace(string(testkit.Must(os.ReadFile("job.py"))), old, now, 1))
		}
	}
	edit := func(name string) func() { return func() { write(t, name, "X = 2") } }
	upgrade := func(name string) func() {
		return func() { testkit.Check(t, os.Rename("../site/"+name+"-1.dist-info", "../site/"+name+"-2.dist-info")) }
	}
	var r Request
	for _, c := range []struct {
		change     func()
		changed    string
		keepsFirst bool
	}{
		{edit("local.py"), "local.py", false},
		{edit("../lib/far.py"), "far.py", false},
		{edit("model/weights"), "--param model", false},
		{func() { write(t, "model/more", "") }, "--param model", false},
		{func() { r.Steps[0].Settings.Params["n"] = "2" }, "--param n", false},
		{edit("early.txt"), "early.txt", false},
		{edit("late.txt"), "late.txt", true},
		{edit("given"), "given", false},
		{edit("../outside"), "OUTSIDE", false},
		{func() { t.Setenv("EARLY", "2") }, "$EARLY", false},
		{func() { t.Setenv("LATE", "2") }, "$LATE", true},
		{upgrade("basis"), "the package basis", false},
		{upgrade("late_dist"), "the package late-dist", true},
		{replace("X = 1\ndef first(line, x=X): return EARLY, line\n", "def first(line, x=X): return EARLY, line\nX = 1\n"), "first in job.py", false},
		{replace("def last(key, rows):", "def added(): pass\ndef last(key, rows):\n    added()"), "added in job.py, last in job.py", true},
	} {
		root := t.TempDir()
		write(t, root+"/outside", "")
		write(t, root+"/lib/far.py", "X = 1")
		write(t, root+"/job/in/a", "a")
		t.Chdir(root + "/job")
		for _, name := range []string{"local.py", "model/weights", "early.txt", "late.txt", "given", "../site/early.py", "../site/late.py"} {
			write(t, name, "X = 1")
		}
		write(t, "../site/early-1.dist-info/METADATA", "Requires-Dist: basis>=1\nRequires-Dist: late-dist; extra == 'all'\n")
		write(t, "../site/basis-1.dist-info/METADATA", "")
		write(t, "../site/late_dist-1.dist-info/METADATA", "")
		write(t, "../site/late_dist-1.dist-info/RECORD", "late.py,,\n")
		t.Setenv("PYTHONPATH", root+"/lib:"+root+"/site")
		t.Setenv("EARLY", "1")
		t.Setenv("LATE", "1")
		write(t, "job.py", `import os, pathlib, sheaf, local, far, early
EARLY = os.environ["EARLY"], open("early.txt"), open("`+root+`/outside")
X = 0
X = 1
def first(line, x=X): return EARLY, line
def last(key, rows):
    import late
    yield os.environ["LATE"], open("late.txt")
@sheaf.job
def job(lines: sheaf.Lines, model: pathlib.Path, n=1):
    return lines.map(first).group_by("word").reduce(last)
`)
		r = pythonRequest(t, "job.py")
		r.Files = []string{"given"}
		r.Steps[0].Settings = &model.Step{Params: map[string]string{"model": "model", "n": "1"}}
		changed, keepsFirst := fixed(t, r, c.change)
		want := strings.Replace(c.changed, "OUTSIDE", root+"/outside", 1)
		testkit.Equal(t, []any{changed, keepsFirst}, []any{want, c.keepsFirst})
	}
}
