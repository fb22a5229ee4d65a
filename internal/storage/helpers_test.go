package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantClass(t *testing.T, err error, class model.Problem_Class) {
	t.Helper()
	if got := model.AsProblem(err, model.Problem_CLASS_UNSPECIFIED).GetClass(); got != class {
		t.Fatalf("got %v (%v), want %v", got, err, class)
	}
}

// create makes files that hold their own names. "a/" is a directory, and "a -> b" a link.
func create(t testing.TB, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		name, target, link := strings.Cut(name, " -> ")
		path := filepath.Join(dir, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		switch {
		case link:
			testkit.Check(t, os.Symlink(target, path))
		case strings.HasSuffix(name, "/"):
			testkit.Check(t, os.MkdirAll(path, 0o777))
		default:
			testkit.Check(t, os.WriteFile(path, []byte(name), 0o666))
		}
	}
}

// contents maps each entry of dir to its text, or to "/" for a directory.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Check(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		all[entry.Name()] = "/"
		if !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			testkit.Check(t, err)
			all[entry.Name()] = string(data)
		}
	}
	return all
}

// published is contents without the marker.
func published(t *testing.T, output string) map[string]string {
	t.Helper()
	all := contents(t, output)
	delete(all, markerName)
	return all
}

// A run is a job whose parts are staged. Each part holds the job's id and its own number.
type run struct {
	*Job
	winners []*model.Outcome
	result  map[string]string
}

func start(t *testing.T, output, id, replace string, parts int32) *run {
	t.Helper()
	testkit.Check(t, Take(output, &model.Owner{Job: id}, replace, nil))
	r := &run{Job: ForJob(output, id), result: map[string]string{successName: ""}}
	for task := range parts {
		text := fmt.Sprintln(id, task)
		claim := &model.Claim{Stage: 1, Task: task, Attempt: model.AttemptName(1, int64(task))}
		file, err := r.Stage(claim, true)
		testkit.Check(t, err)
		_, err = file.WriteString(text)
		testkit.Check(t, errors.Join(err, file.Close()))
		result := &model.Result{Size: int64(len(text)), Digest: xxh3.HashString(text)}
		r.winners, r.result[partName(task)] = append(r.winners, &model.Outcome{Claim: claim, Result: result}), text
	}
	return r
}

func (r *run) finish(t *testing.T, attempt string) *run {
	t.Helper()
	testkit.Check(t, r.Publish(attempt, r.winners))
	testkit.Check(t, r.CleanUp())
	return r
}

func (j *Job) on(d disk) *Job { return &Job{output: j.output, id: j.id, disk: d} }

// before returns a disk that asks hook before each operation. It skips syncs, which only a power cut could tell.
func before(hook func(op, path string) error) disk {
	return disk{around: func(op, path string, act func() error) error {
		if err := hook(op, path); err != nil || op == "sync" {
			return err
		}
		return act()
	}}
}

var errCrashed = errors.New("crashed")

// A fault strikes a process before one of its operations.
type fault struct {
	mu     sync.Mutex
	left   int
	struck bool
}

// freeze lets the rest of the world act, and then lets the process go on.
func (f *fault) freeze(meanwhile func()) disk {
	return before(func(op, _ string) error {
		// Syncs run on other goroutines, and no other process can see them.
		if op != "sync" && !f.struck && f.due() {
			meanwhile()
		}
		return nil
	})
}

// crash fails that operation and every later one.
func (f *fault) crash() disk {
	return before(func(string, string) error {
		if f.due() {
			return errCrashed
		}
		return nil
	})
}

func (f *fault) due() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.left--
	f.struck = f.left < 0
	return f.struck
}

// atEveryStep runs a scenario on a new output with its fault before the first operation, then before the second,
// and so on until the fault comes too late.
func atEveryStep(t *testing.T, scenario func(t *testing.T, output string, f *fault)) {
	t.Parallel()
	for step := 0; ; step++ {
		f := &fault{left: step}
		if !t.Run(fmt.Sprint(step), func(t *testing.T) { scenario(t, filepath.Join(t.TempDir(), "out"), f) }) {
			return
		}
		if !f.struck {
			if step < 4 {
				t.Fatalf("the scenario had only %d steps", step)
			}
			return
		}
	}
}

// record notes changes and syncs, by their paths under root.
func record(root string, log *[]string) disk {
	var mu sync.Mutex
	return before(func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if op == "sync" || op == "rename" {
			rel, _ := filepath.Rel(root, path)
			*log = append(*log, op+" "+rel)
		}
		return nil
	})
}
