// Package harness builds the real sheaf binary once, and runs it in sandboxes as a user would.
package harness

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// shared holds the binary and the race detector's reports. It lies outside the checkout.
var shared string

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "sheaf-e2e"); err != nil {
		panic(err)
	}
	// These tests mostly wait, so more of them than there are cores can run at once. A -parallel flag still wins.
	if err := flag.Set("test.parallel", fmt.Sprint(max(runtime.GOMAXPROCS(0), 5))); err != nil {
		panic(err)
	}
	status := m.Run()
	// A race in a child would otherwise pass for a failed attempt, and be retried.
	reports, _ := filepath.Glob(filepath.Join(shared, "race.*"))
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		fmt.Printf("FAIL: data race in a process under test\n%s", text)
		status = 1
	}
	os.RemoveAll(shared)
	os.Exit(status)
}

// Race reports whether the tests, and so the binary, have the race detector on.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

type installation struct {
	root, goroot, binary string
	// sources are the checkout's files, relative to root.
	sources []string
	// goEnv lets the go command reuse its caches under another HOME.
	goEnv []string
}

var install = sync.OnceValues(func() (*installation, error) {
	text, err := exec.Command("go", "env", "-json",
		"GOMOD", "GOROOT", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV", "GOFLAGS").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	var env map[string]string
	if err := json.Unmarshal(text, &env); err != nil {
		return nil, err
	}
	in := &installation{root: filepath.Dir(env["GOMOD"]), goroot: env["GOROOT"], binary: filepath.Join(shared, "bin", "sheaf")}
	delete(env, "GOMOD")
	delete(env, "GOROOT")
	env["GO_TELEMETRY_CHILD"] = "2" // no background process that writes to a HOME while it is being removed
	env["CGO_ENABLED"] = "0"
	env["GOFLAGS"] += " -trimpath" // A build in a copy of the checkout then finds every package compiled.
	if Race() {
		env["CGO_ENABLED"] = "1"
		env["GOFLAGS"] += " -race"
	}
	for name, value := range env {
		in.goEnv = append(in.goEnv, name+"="+value)
	}
	if in.sources, err = listSources(in.root); err != nil {
		return nil, err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", in.binary, "./cmd/sheaf")
	build.Dir, build.Env = in.root, append(os.Environ(), in.goEnv...)
	if text, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building sheaf: %w\n%s", err, text)
	}
	return in, nil
})

// listSources also tells `go test`, which notes every directory that a test reads, when a cached result is stale.
func listSources(root string) (sources []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || isOutput(filepath.Join(root, path))):
			return fs.SkipDir
		case path == ".git": // In a git worktree it is a file, which would lead a test's git commands to the real repository.
		case entry.Type().IsRegular() && path != "sheaf":
			sources = append(sources, path)
		}
		return nil
	})
	return sources, err
}

// isOutput recognises what someone who followed the docs has left in the checkout.
func isOutput(dir string) bool {
	return slices.ContainsFunc([]string{"_SUCCESS", "_sheaf"}, func(marker string) bool {
		_, err := os.Stat(filepath.Join(dir, marker))
		return err == nil
	})
}

func installed(t testing.TB) *installation {
	t.Helper()
	in, err := install()
	testkit.Check(t, err)
	return in
}

// Root is the checkout, which tests only read.
func Root(t testing.TB) string { return installed(t).root }

// GoRoot is the Go toolchain's directory.
func GoRoot(t testing.TB) string { return installed(t).goroot }

// Env is the environment of a user whose home, state and temporary files are all in home, with sheaf on the PATH.
func Env(t testing.TB, home string) []string {
	in := installed(t)
	return append([]string{
		"PATH=" + filepath.Dir(in.binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"TMPDIR=" + home,
		"XDG_STATE_HOME=" + filepath.Join(home, "state"),
		"AWS_EC2_METADATA_DISABLED=true", // Or a process with no settings for S3 would ask the machine's metadata service.
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(shared, "race"),
	}, in.goEnv...)
}
