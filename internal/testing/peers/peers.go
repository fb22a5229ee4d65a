// Package peers lets a test check Sheaf's tables against other programs: DuckDB, and Python with pyarrow.
//
// scripts/tools installs them. Without them a test skips, unless SHEAF_TEST_NEED_PEERS is set, as it is in CI.
// Each call starts a process, which for pyarrow takes most of a second, so check many files in one.
package peers

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// DuckDB runs SQL statements in a directory, and returns their results as CSV with no header, in which null is NULL.
// A line such as ".mode jsonlines" among them changes that. An error ends the test.
func DuckDB(t testing.TB, dir, sql string) string {
	t.Helper()
	// Nothing is downloaded, and the user's ~/.duckdbrc is not read.
	cmd := exec.CommandContext(t.Context(), DuckDBPath(t), "-init", os.DevNull, "-batch", "-bail", "-csv", "-noheader",
		"-cmd", "SET autoinstall_known_extensions = false")
	cmd.Stdin = strings.NewReader(sql)
	return output(t, cmd, dir)
}

// Python runs a script, which may import pyarrow, in a directory, and returns what it prints. An error ends the test.
func Python(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), PythonPath(t), append([]string{"-X", "utf8", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(script)
	return output(t, cmd, dir)
}

// DuckDBPath returns the path of the duckdb command.
func DuckDBPath(t testing.TB) string {
	t.Helper()
	return need(t, "duckdb", findDuckDB())
}

// PythonPath returns the path of a Python that has pyarrow.
func PythonPath(t testing.TB) string {
	t.Helper()
	return need(t, "python3 with pyarrow", findPython())
}

// UVPath returns the path of the uv command.
func UVPath(t testing.TB) string {
	t.Helper()
	return need(t, "uv", find("uv"))
}

// PytestPath returns the path of the pytest command.
func PytestPath(t testing.TB) string {
	t.Helper()
	return need(t, "pytest", find("pytest"))
}

var (
	findDuckDB = sync.OnceValue(func() string { return find("duckdb") })
	findPython = sync.OnceValue(func() string {
		const hasPyarrow = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pyarrow'))"
		path := find("python3")
		if path == "" || exec.Command(path, "-c", hasPyarrow).Run() != nil {
			return ""
		}
		return path
	})
)

// packageDir is within the repository. It is read before any test can leave it.
var packageDir, _ = os.Getwd()

// find prefers the pinned program to one on the PATH, and returns "" if there is neither.
func find(program string) string {
	for dir := packageDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if path, err := exec.LookPath(filepath.Join(dir, ".tools/peers/bin", program)); err == nil {
			return path
		}
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	path, _ := exec.LookPath(program)
	return path
}

func need(t testing.TB, name, path string) string {
	t.Helper()
	if path != "" {
		return path
	}
	stop := t.Skipf
	if os.Getenv("SHEAF_TEST_NEED_PEERS") != "" {
		stop = t.Fatalf
	}
	stop("needs %s, which scripts/tools installs", name)
	return ""
}

func output(t testing.TB, cmd *exec.Cmd, dir string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", filepath.Base(cmd.Path), err, stdout, &stderr)
	}
	return string(stdout)
}
