package dircommit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // The many small operations leave much garbage and little else.
	m.Run()
}

// inMemory is t.TempDir for a test in which many outputs come and go, which costs several times less than on a disk.
func inMemory(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "sheaf-test") //nolint:usetesting // see above
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { testkit.Check(t, os.RemoveAll(dir)) })
	return dir
}

// published is what the output holds, without _sheaf.
func published(t *testing.T, output string) map[string]string {
	t.Helper()
	all := storagetest.Contents(t, output)
	delete(all, storage.JobsDirName)
	return all
}

// forJob returns the directory of a job that runs without a cluster.
func forJob(output, id string) *jobDir { return outputDir{path: output}.job(id) }

// A run is a job whose parts are staged. Each part holds the job's id and its own number.
type run struct {
	*jobDir
	winners []*model.Outcome
	lists   []storage.StagedList
	writing *model.Writing
	result  map[string]string
}

func start(t *testing.T, output, id, replace string, parts int32) *run {
	t.Helper()
	r := &run{jobDir: forJob(output, id), result: map[string]string{storage.SuccessName: ""}}
	// Only a power cut could tell that the syncs are skipped, and they are most of a test's time.
	r.disk = before(func(string, string) error { return nil })
	testkit.Check(t, r.take(&model.Owner{Job: id}, replace, nil))
	for task := range parts {
		text := fmt.Sprintln(id, task)
		winner, err := storagetest.StagePart(r, &model.Claim{Stage: 1, Task: task, Attempt: model.AttemptName(1, int64(task))}, nil, text)
		testkit.Check(t, err)
		r.winners = append(r.winners, winner)
		r.result[storage.PartName(task)] = text
	}
	return r
}

func (r *run) manifest() storage.Manifest {
	manifest := storage.ManifestOf(r.winners, r.writing)
	manifest.Lists = r.lists
	return manifest
}

func (r *run) commit(attempt string) error {
	return r.Publish(context.Background(), attempt, r.manifest())
}

func (r *run) finish(t *testing.T, attempt string) *run {
	t.Helper()
	testkit.Check(t, r.commit(attempt))
	testkit.Check(t, r.release())
	return r
}

// on returns the same job, as a process with another disk has it.
func (r *run) on(d disk) *run {
	other := *r
	other.jobDir = outputDir{r.output, d}.job(r.id)
	return &other
}

// before returns a disk that asks hook before each operation. It skips syncs, which only a power cut could tell.
func before(hook func(op, path string) error) disk {
	return disk{intercept: func(op, path string, act func() error) error {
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
		if !t.Run(fmt.Sprint(step), func(t *testing.T) { scenario(t, filepath.Join(inMemory(t), "out"), f) }) {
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
