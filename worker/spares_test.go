package worker

import (
	"os"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// startedSpares waits for a job's spares, and returns them with their children.
func startedSpares(t *testing.T, j *testJob, slots int) (spares *Spares, children []*child.Process) {
	first := StartSpares(Config{Self: testkit.Must(os.Executable()), Slots: slots, Scratch: t.TempDir()}, j.spec)
	spares = &Spares{argv: first.argv, started: make(chan *child.Process, slots)}
	for p := range first.started {
		children = append(children, p)
		spares.started <- p
	}
	close(spares.started)
	t.Cleanup(spares.Close)
	return spares, children
}

func TestAnAttemptTakesASpareThatIsAlive(t *testing.T) {
	j := newJob(t, "", "a", "b", "c", "d")
	spares, children := startedSpares(t, j, 3)
	testkit.Equal(t, len(children), 3)
	children[0].Close()
	l := newLeader(t)
	w := startWorker(t, l, 1, t.TempDir(), func(c *Config) { c.Spares = spares })
	l.runStage(l.accept(j), mapStage)
	w.close()
	// The worker has ended the one that it used.
	testkit.Equal(t, children[1].Alive(), false)
	testkit.Equal(t, children[2].Alive(), true)
	spares.Close()
	testkit.Equal(t, children[2].Alive(), false)
}

func TestASpareServesOnlyItsOwnProgram(t *testing.T) {
	j := newJob(t, "", "a")
	spares, children := startedSpares(t, j, 3)
	testkit.Equal(t, len(children), 1)
	other := ownChildArgv(spares.argv[0], &model.Step{Builtin: "sort"})
	if spares.take(other, nil) != nil || spares.take(spares.argv, []string{"CUDA_VISIBLE_DEVICES="}) != nil {
		t.Error("a spare was given for another command line or environment")
	}
}
