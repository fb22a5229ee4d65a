package worker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A gate is two named pipes. Its script holds one open, from a child's child, until the test opens the other.
type gate struct {
	t             *testing.T
	held, release string
	pipe          *os.File
}

func newGate(t *testing.T) *gate {
	dir := t.TempDir()
	g := &gate{t: t, held: filepath.Join(dir, "held"), release: filepath.Join(dir, "release")}
	testkit.Check(t, syscall.Mkfifo(g.held, 0o600))
	testkit.Check(t, syscall.Mkfifo(g.release, 0o600))
	return g
}

func (g *gate) script() string {
	return fmt.Sprintf("exec >'%s'; echo; cat '%s'; true", g.held, g.release)
}

func (g *gate) awaitEntry() {
	var err error
	g.pipe, err = os.Open(g.held)
	testkit.Check(g.t, err)
	_, err = bufio.NewReader(g.pipe).ReadByte()
	testkit.Check(g.t, err)
}

// awaitExit returns when every process of the script is gone.
func (g *gate) awaitExit() {
	_, err := io.ReadAll(g.pipe)
	testkit.Check(g.t, err)
	testkit.Check(g.t, g.pipe.Close())
}

func (g *gate) open() {
	testkit.Check(g.t, os.WriteFile(g.release, nil, 0o600))
	g.awaitExit()
}

// hold starts an attempt that waits at a gate.
func hold(t *testing.T, l *leader) (*gate, *testJob, *model.Claim) {
	g := newGate(t)
	j := l.accept(newJob(t, g.script(), "a", "b"))
	claim := l.assign(j, mapStage, 0)
	g.awaitEntry()
	return g, j, claim
}

func TestProgressReachesTheLeader(t *testing.T) {
	l, _ := setUp(t, 1)
	hold(t, l)
	l.await("it tells of progress", func() bool { return len(l.last.Held) == 1 && l.last.Held[0].Progress.GetStatus() == "scripting" })
}

func TestAWithdrawnClaimIsKilledAndDiscarded(t *testing.T) {
	l, w := setUp(t, 1)
	g, j, claim := hold(t, l)
	if j.fileOf(claim) == "" {
		t.Fatal("the attempt has no file")
	}
	l.change(func() { l.claims, l.jobs[j.id] = nil, nil })
	g.awaitExit()
	testkit.Await(t, "its files are gone", func() bool { return j.fileOf(claim) == "" && len(w.inScratch("*")) == 0 })
}

func TestAnEndedLeaseKillsAttempts(t *testing.T) {
	l, _ := setUp(t, 1)
	g, _, _ := hold(t, l)
	l.change(func() { l.claims, l.expired = nil, l.last.Worker.Id })
	g.awaitExit()
	l.await("it joins anew", func() bool { return l.last.Worker.Id != l.expired })
	l.runStage(l.accept(newJob(t, "", "a")), mapStage)
}

func TestWorkGoesOnThroughAnOutage(t *testing.T) {
	l, w := setUp(t, 1)
	// A gate for each, or the second attempt could open the pipe before the test has seen the first one close it.
	g, next := newGate(t), newGate(t)
	j := l.accept(newJob(t, fmt.Sprintf("if mkdir '%s/once' 2>&-; then %s; else %s; fi", t.TempDir(), g.script(), next.script()), "a", "b"))
	first := l.assign(j, mapStage, 0)
	g.awaitEntry()
	second := l.assign(j, mapStage, 1)
	l.await("it holds both", func() bool { return len(l.last.Held) == 2 })
	l.change(func() { l.down = true })
	l.await("it has tried again", func() bool { return l.refused >= 3 })
	time.Sleep(firstWarning)
	l.change(func() { l.refused = 0 })
	l.await("it has tried since", func() bool { return l.refused >= 3 })
	g.open()
	next.awaitEntry()
	next.open()
	l.change(func() { l.down = false })
	l.ends(first, success, "")
	l.ends(second, success, "")
	// Stopped before it has read a reply, it would leave as from a cluster that is still down.
	l.await("it has heard so", func() bool { return len(l.last.Finished) == 0 })
	w.close()
	if log := w.log.String(); strings.Count(log, "no coordinator answers") != 1 || strings.Count(log, "answers again") != 1 {
		t.Errorf("logged %s", log)
	}
}

// A mute leader never answers its first call.
type mute struct {
	*leader
	called atomic.Bool
}

func (m *mute) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	if m.called.Swap(true) {
		return m.leader.Sync(ctx, request)
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestACallThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	l := newLeader(t)
	startWorker(t, &mute{leader: l}, 1, t.TempDir())
	l.runStage(l.accept(newJob(t, "", "a")), mapStage)
}

func TestTheSpecIsAskedForUntilItComes(t *testing.T) {
	l, _ := setUp(t, 2)
	j := newJob(t, "", "a", "b")
	l.change(func() { l.jobs[j.id] = &testJob{} })
	killed := l.assign(j, mapStage, 0)
	l.await("it has asked twice", func() bool { return l.reads >= 2 })
	waiting := l.assign(j, mapStage, 1)
	l.change(func() { l.claims = l.claims[1:] })
	l.await("the first to ask is killed", func() bool { return len(l.last.Held) == 1 && l.last.Held[0].Attempt != killed.Attempt })
	l.accept(j)
	l.ends(waiting, success, "")
}

func TestDrainFinishesWhatRuns(t *testing.T) {
	l, w := setUp(t, 1)
	g, j, running := hold(t, l)
	queued := l.assign(j, mapStage, 1)
	w.Drain()
	l.ends(queued, model.Problem_CLASS_ABANDONED, "")
	g.open()
	<-w.done
	l.ends(running, success, "")
	l.await("it has left", func() bool { return l.last.Leaving })
}

func TestStoppingKillsAndLeaves(t *testing.T) {
	l, w := setUp(t, 1)
	g, _, claim := hold(t, l)
	w.close()
	g.awaitExit()
	l.ends(claim, model.Problem_CLASS_ABANDONED, "")
	l.await("it has left", func() bool { return l.last.Leaving && len(w.inScratch("")) == 0 })
}

func TestStoppingNeedsNoCoordinator(t *testing.T) {
	t.Parallel()
	l, w := setUp(t, 1)
	g, _, _ := hold(t, l)
	l.change(func() { l.down = true })
	w.close()
	g.awaitExit()
}

func TestChildrenAreReusedWithinAJobAndThenEnded(t *testing.T) {
	t.Parallel()
	l, _ := setUp(t, 1)
	childOf := func() int {
		var outcomes []*model.Outcome
		testkit.Await(t, "two attempts share a child, or leave it no time to go stale", func() bool {
			outcomes = l.runStage(l.accept(newJob(t, "printf $PPID >&2", "", "")), mapStage)
			return outcomes[1].Stderr == outcomes[0].Stderr || outcomes[1].EndedAt-outcomes[0].StartedAt < int64(maxIdle)
		})
		pid, err := strconv.Atoi(outcomes[0].Stderr)
		if err != nil || outcomes[1].Stderr != outcomes[0].Stderr {
			t.Fatalf("ran in %v", outcomes)
		}
		return pid
	}
	gone := func(pid int) bool { return syscall.Kill(pid, 0) != nil }
	first, second := childOf(), childOf()
	if !gone(first) {
		t.Error("one slot had two children")
	}
	testkit.Await(t, "the idle child is ended", func() bool { return gone(second) })
}

func TestAPersistentChildStaysInItsDirectoryHoweverLongItIsIdle(t *testing.T) {
	t.Parallel()
	l, dir := newLeader(t), t.TempDir()
	var output strings.Builder
	w := startWorker(t, l, 1, t.TempDir(), func(c *Config) {
		c.Self, c.PersistentChild = "", &child.Persistent{Argv: []string{c.Self}, Directory: dir, Output: &output}
	})
	j := l.accept(newJob(t, "echo $PPID | tee -a pids >&2", ""))
	first := l.runStage(j, mapStage)[0].Stderr
	time.Sleep(maxIdle + 2*progressEvery)
	l.runStage(j, mapStage)
	w.close()
	pids, err := os.ReadFile(filepath.Join(dir, "pids"))
	testkit.Check(t, err)
	if string(pids) != first+first || output.String() != first+first {
		t.Errorf("wrote %q and printed %q, want %q twice", pids, &output, first)
	}
}

func TestNothingOutlivesAKilledWorker(t *testing.T) {
	if scratch := os.Getenv("VICTIM_SCRATCH"); scratch != "" {
		l := newLeader(t)
		l.assign(l.accept(newJob(t, os.Getenv("VICTIM_SCRIPT"), "a")), mapStage, 0)
		<-startWorker(t, l, 1, scratch).done
		return
	}
	g, scratch := newGate(t), t.TempDir()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "VICTIM_SCRATCH="+scratch, "VICTIM_SCRIPT="+g.script(), "TMPDIR="+t.TempDir())
	testkit.Check(t, victim.Start())
	g.awaitEntry()

	stranger := filepath.Join(scratch, defaultScratchPrefix+"notes")
	testkit.Check(t, os.Mkdir(stranger, 0o700))
	comeAndGo := func() []string {
		w := startWorker(t, newLeader(t), 1, scratch)
		w.close()
		return w.inScratch("")
	}
	if left := comeAndGo(); len(left) != 2 {
		t.Errorf("beside a live worker, left %v", left)
	}
	testkit.Check(t, victim.Process.Kill())
	if victim.Wait() == nil {
		t.Error("the worker had ended by itself")
	}
	g.awaitExit()
	if left := comeAndGo(); len(left) != 1 || left[0] != stranger {
		t.Errorf("after a dead worker, left %v", left)
	}
}
