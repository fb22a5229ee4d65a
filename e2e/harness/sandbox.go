package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Sandbox is one user's current directory and home. Relative names are taken from Dir.
type Sandbox struct {
	Dir string
	Env []string
	t   testing.TB
	// host is where its programs run, or nil for this machine.
	host *Host
}

// New returns an empty sandbox, which goes when the test ends.
func New(t testing.TB) *Sandbox {
	t.Helper()
	return &Sandbox{Dir: t.TempDir(), Env: Env(t, t.TempDir()), t: t}
}

// Clone returns a sandbox that holds a copy of the checkout.
func Clone(t testing.TB) *Sandbox {
	t.Helper()
	s := New(t)
	for _, name := range installed(t).sources {
		source := filepath.Join(Root(t), name)
		info, err := os.Stat(source)
		testkit.Check(t, err)
		text, err := os.ReadFile(source)
		testkit.Check(t, err)
		s.Write(name, string(text))
		testkit.Check(t, os.Chmod(s.Path(name), info.Mode()))
	}
	return s
}

// On returns the same directory and home, as seen from a host.
func (s *Sandbox) On(host *Host) *Sandbox {
	return &Sandbox{Dir: s.Dir, Env: slices.Clone(s.Env), t: s.t, host: host}
}

// Path makes a name absolute.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write makes a file, and the directories above it.
func (s *Sandbox) Write(name, text string) {
	s.t.Helper()
	testkit.Check(s.t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o777))
	testkit.Check(s.t, Unshared(func() error { return os.WriteFile(s.Path(name), []byte(text), 0o666) }))
}

// Read returns a file's text.
func (s *Sandbox) Read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.Path(name))
	testkit.Check(s.t, err)
	return string(text)
}

// Remove deletes a file or a directory.
func (s *Sandbox) Remove(name string) {
	s.t.Helper()
	testkit.Check(s.t, os.RemoveAll(s.Path(name)))
}

// List returns the sorted names in a directory.
func (s *Sandbox) List(dir string) []string {
	s.t.Helper()
	entries, err := os.ReadDir(s.Path(dir))
	testkit.Check(s.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Parts returns the text of each part of an output. It fails unless the output is finished and holds nothing else.
func (s *Sandbox) Parts(output string) []string {
	s.t.Helper()
	names := s.List(output)
	if !slices.Contains(names, "_SUCCESS") {
		s.t.Fatalf("%s is not finished: it holds %q", output, names)
	}
	var parts []string
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, "part-"):
			parts = append(parts, s.Read(filepath.Join(output, name)))
		case name != "_SUCCESS":
			s.t.Fatalf("the finished output %s holds %s", output, name)
		}
	}
	return parts
}

// Status is what `sheaf status --json` promises, as a user's script would read it.
type Status struct {
	ID, State string
	Stages    []Stage
	Counters  map[string]int64
}

// Stage is a part of Status.
type Stage struct {
	Name                                           string
	Tasks, Done, Running, Attempts, Reused, Spills int
}

// Stage returns the stage of that name, or the zero Stage.
func (s Status) Stage(name string) Stage {
	for _, stage := range s.Stages {
		if stage.Name == name {
			return stage
		}
	}
	return Stage{}
}

// Status runs a command of sheaf that prints a job's status with --json.
func (s *Sandbox) Status(args ...string) Status {
	s.t.Helper()
	var status Status
	testkit.Check(s.t, json.Unmarshal([]byte(s.Sheaf(append(args, "--json")...).Stdout), &status))
	return status
}
