package env

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// enter moves to a new directory that is also the user's home, and in which job.py holds this text.
func enter(t *testing.T, job string) string {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", "")
	write(t, "job.py", job)
	return dir
}

func write(t *testing.T, name, text string) {
	t.Helper()
	testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	testkit.Check(t, os.WriteFile(name, []byte(text), 0o777))
}

func TestUnpackSurvivesRacesAndDamage(t *testing.T) {
	enter(t, "")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if _, err := unpack(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	dir := testkit.Must(unpack())
	write(t, dir+"/__main__.py", "")
	testkit.Check(t, os.Remove(dir+"/sheaf/_fit.py"))

	t.Setenv("PYTHONDONTWRITEBYTECODE", "")
	p := testkit.Must(ForPlanning(t.Context(), Request{File: "job.py", Python: peers.PythonPath(t)}))
	out, _ := p.Command(t.Context(), "fit", `{"absent": {"needed_to_load": true}}`).CombinedOutput()
	testkit.Equal(t, strings.TrimSpace(string(out)), "it cannot import absent (ModuleNotFoundError: No module named 'absent')")
	testkit.Equal(t, len(testkit.Must(filepath.Glob(dir+"/sheaf/__pycache__/_fit.*.pyc"))), 1)
}

func TestNoCodeIsRunFromWhereOthersCanWrite(t *testing.T) {
	dir := enter(t, "")
	t.Setenv("HOME", "")
	t.Setenv("TMPDIR", dir)
	own := filepath.Join(dir, "sheaf-python-"+strconv.Itoa(os.Geteuid()))
	testkit.Equal(t, strings.HasPrefix(testkit.Must(unpack()), own+"/"), true)
	testkit.Check(t, os.Chmod(own, 0o777))
	_, err := unpack()
	testkit.ErrorHas(t, err, "only this user can write to", "XDG_CACHE_HOME")
}

func TestFindingTheInterpreter(t *testing.T) {
	python := peers.PythonPath(t)
	dir := enter(t, "")
	testkit.Check(t, exec.Command(python, "-m", "venv", "--without-pip", "venv").Run())
	write(t, "shims/python3", "#!/bin/sh\nexec "+python+` "$@"`)
	write(t, "wrapper/python3", "#!/bin/sh\nexec "+python+` "$@"`)
	write(t, "old/python3", "#!/bin/sh\nprintf '\\nsheaf-probe 3 9 18 /old'")
	write(t, "broken/python3", "#!/bin/sh\necho no libpython >&2; exit 127")
	write(t, "other/python3", "#!/bin/sh\n")
	for path, want := range map[string]string{
		"venv/bin": dir + "/venv/bin/python3",
		"shims":    python,
		"wrapper":  dir + "/wrapper/python3",
		"old":      dir + "/old/python3 is Python 3.9.18, and a job needs 3.10 or later; --python names the interpreter to use",
		"broken":   dir + "/broken/python3 does not start as Python does: no libpython; --python names the interpreter to use",
		"other":    dir + "/other/python3 is not Python; --python names the interpreter to use",
		"empty":    "there is no python3 on the PATH; --python names the interpreter to use",
	} {
		t.Setenv("PATH", filepath.Join(dir, path))
		p, err := ForPlanning(t.Context(), Request{File: "job.py"})
		if err != nil {
			testkit.Equal(t, err.Error(), want)
		} else {
			testkit.Equal(t, p.Env.Interpreter, want)
		}
	}

	write(t, "job.py", "# /// script\n# requires-python = '<3.10'\n# ///\n")
	_, err := ForPlanning(t.Context(), Request{File: "job.py", Python: python})
	testkit.ErrorHas(t, err, "and job.py requires <3.10")
}

func TestWhichHeadersHaveDependencies(t *testing.T) {
	for source, want := range map[string]bool{
		"# /// script\n# dependencies = ['a']\n# ///":                                true,
		"#!/bin/x\r\n# /// script\r\n#\r\n# dependencies = [\r\n# 'a']\r\n# ///\r\n": true,
		"# /// script\n# dependencies = [\n#   # none\n# ]\n# ///\n":                 false,
		"# /// script\n# [tool.other]\n# dependencies = ['a']\n# ///\n":              false,
		"# /// other\n# dependencies = ['a']\n# ///\n":                               false,
		"# /// script\n# dependencies = ['a']\nimport a\n":                           false,
	} {
		testkit.Equal(t, []any{source, headerOf([]byte(source)).hasDependencies()}, []any{source, want})
	}
}

func TestRequiresPython(t *testing.T) {
	python := interpreter{major: 3, minor: 12, patch: 4}
	for specifiers, want := range map[string]bool{
		"": true, ">=3.9": true, ">= 3.12, <3.13": true, "==3.12.*": true, "~=3.11": true, ">3.12": true, ">=3.12.0rc1": true,
		">=3.13": false, "==3.12": false, "!=3.12.*": false, "~=3.11.2": false, "<=3.12": false, ">=3.9,<3.12": false,
	} {
		testkit.Equal(t, []any{specifiers, testkit.Must(python.satisfies(specifiers))}, []any{specifiers, want})
	}
	_, err := python.satisfies("3.12")
	testkit.ErrorHas(t, err, "not a list of comparisons")
}
