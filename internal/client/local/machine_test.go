package local_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestDetach(t *testing.T) {
	f := newFixture(t)
	f.write("hold", "")
	job := f.got(client.Submitted)(f.Start(f.ctx, f.plan("1"), client.Options{Detach: true}))
	job.Close()
	attached := f.got(client.Attached)(f.start("1"))
	f.remove("hold")
	f.finishes(attached, "1", "abc")
	f.got(client.Found)(f.Find(f.ctx, job.ID)) // waits until the process has let go
}

func TestDetachedProcessThatDiesIsReported(t *testing.T) {
	f := newFixture(t)
	broken := client.New(testkit.Must(local.New(local.Config{Slots: 1, Self: "false"})))
	f.refused("ended before the job did")(broken.Start(f.ctx, f.plan("1"), client.Options{Detach: true}))
	f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abc")
}

func TestLongWaitForInspectorIsExplained(t *testing.T) {
	f := newFixture(t)
	id := f.interrupted("1")
	inspector := f.got(client.Found)(f.Find(f.ctx, id))
	closeInspector := func(warning string) {
		if strings.Contains(warning, "waiting for another sheaf command") {
			inspector.Close()
		}
	}
	waiting := client.New(testkit.Must(local.New(local.Config{Slots: 1, Self: f.self, Warn: closeInspector})))
	f.got(client.Found)(waiting.Find(f.ctx, id))
}

func TestInspectorIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	id := f.interrupted("1")
	if mode := testkit.Must(os.Stat(f.state(id))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the state's mode is %v", mode)
	}
	inspector := f.got(client.Found)(f.Find(f.ctx, id))
	brief, cancel := context.WithTimeout(f.ctx, 50*time.Millisecond)
	defer cancel()
	if _, err := f.Retry(brief, id, client.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("while it was held: %v", err)
	}
	// One that is stuck printing lets go by itself.
	for range inspector.Outcomes(f.ctx, 0, 0, 1) {
		f.finishes(f.got(client.Resumed)(f.retry(id)), "1", "abbc")
	}
	f.ends(inspector, model.State_STATE_SUCCEEDED)
}

func TestDamagedState(t *testing.T) {
	f := newFixture(t)
	job := f.got(client.Submitted)(f.start("1"))
	f.finishes(job, "1", "abc")
	snapshot, store := filepath.Join(f.state(job.ID), "status.v1"), filepath.Join(f.state(job.ID), "store")
	listed := func(why string) {
		if jobs := testkit.Must(f.List(f.ctx)); len(jobs) != 1 || jobs[0].State != model.State_STATE_SUCCEEDED {
			t.Errorf("%s: %v", why, jobs)
		}
	}
	check(os.Truncate(snapshot, 0))
	listed("from the store")
	check(errors.Join(os.RemoveAll(store), os.WriteFile(store, nil, 0o600)))
	listed("from the repaired snapshot")
	f.refused(f.state(job.ID))(f.Find(f.ctx, job.ID))
}

func TestUnusableStateDirectory(t *testing.T) {
	f := newFixture(t)
	f.useState("in/a")
	f.refused("XDG_STATE_HOME")(f.start("1"))
	if exists(f.out) {
		t.Error("the output was made")
	}
}

func TestOldStateIsCollected(t *testing.T) {
	f := newFixture(t)
	long := time.Now().Add(-model.Retention - time.Hour)
	state := func(id, file string, at time.Time) string {
		path := filepath.Join(f.state(id), file)
		f.write(strings.TrimPrefix(path, f.dir), "")
		check(errors.Join(os.Chtimes(path, at, at), os.Chtimes(f.state(id), at, at)))
		return f.state(id)
	}
	const heldID = "000000000-000000"
	conn := testkit.Must(f.machine.Create(f.ctx, heldID, f.plan("").Spec))
	defer conn.Release()
	busy, release, err := f.machine.Spool("busy")
	check(err)
	defer release()
	check(errors.Join(os.Mkdir(busy, 0o700), os.Chtimes(busy, long, long)))
	kept := []string{
		state(heldID, "status.v1", long), state("000000000-000001", "status.v1", time.Now()), state("notes", "a", long), busy,
	}
	gone := []string{
		state("000000000-000002", "status.v1", long), state("000000000-000003", "log", long), state("spool/last", "out", long),
	}
	f.blockedInB("1")
	f.until("old state is gone", func() bool { return !exists(gone[0]) && !exists(gone[1]) && !exists(gone[2]) })
	for _, dir := range kept {
		if !exists(dir) {
			t.Errorf("%s was removed", dir)
		}
	}
}

func TestSpool(t *testing.T) {
	f := newFixture(t)
	spool := func() (string, func()) {
		dir, release, err := f.machine.Spool("../any/text")
		check(err)
		return dir, release
	}
	first, releaseFirst := spool()
	second, releaseSecond := spool()
	if first == second || !strings.HasPrefix(first, f.state("spool")) {
		t.Fatalf("two at once: %s and %s", first, second)
	}
	check(os.Mkdir(first, 0o700))
	releaseFirst()
	releaseSecond()
	again, release := spool()
	defer release()
	if again != first || !exists(first) || exists(filepath.Dir(second)) {
		t.Errorf("then %s; the used one is kept: %v, the unused one: %v", again, exists(first), exists(filepath.Dir(second)))
	}
}

func TestASmallJobLeavesLittleState(t *testing.T) {
	f := newFixture(t)
	check(f.command("").Run())
	id := testkit.Must(f.machine.List(f.ctx))[0].Id
	// The second round finds the state as a reader of the store has left it.
	for range 2 {
		var bytes int64
		check(filepath.WalkDir(f.state(id), func(_ string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				bytes += testkit.Must(entry.Info()).Size()
			}
			return err
		}))
		if bytes > int64(32*os.Getpagesize()) {
			t.Fatalf("the job's files have %d bytes", bytes)
		}
		conn := f.machine.Open(id)
		reply, err := client.Call(f.ctx, conn, client.Service.Watch, &model.WatchRequest{Job: id})
		conn.Release()
		check(err)
		testkit.Equal(t, reply.Status.State, model.State_STATE_SUCCEEDED)
	}
}
