package local_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/worker"
)

func TestFinishedOutputNeedsOverwrite(t *testing.T) {
	f := newFixture(t)
	first := f.got(client.Submitted)(f.start("1"))
	f.finishes(first, "1", "abc")
	f.refused("--overwrite")(f.start("1"))
	f.refused("already succeeded")(f.retry(first.ID))
	second := f.got(client.Submitted)(f.Start(f.ctx, f.plan("2"), client.Options{Rerun: plan.Rerun{Overwrite: true}}))
	f.finishes(second, "2", "abcabc")

	check(os.Symlink(f.out, f.path("alias")))
	for name, want := range map[string]string{first.ID: first.ID, f.out + "/": second.ID, f.path("alias"): second.ID} {
		job := f.got(client.Found)(f.Find(f.ctx, name))
		job.Close()
		if job.ID != want {
			t.Errorf("%s is job %s, want %s", name, job.ID, want)
		}
	}
	for _, name := range []string{"", "..", f.dir, "../sheaf/" + first.ID, "000000000-000000"} {
		if _, err := f.Find(f.ctx, name); !errors.Is(err, client.ErrNoJob) {
			t.Errorf("finding %q: %v", name, err)
		}
	}
}

func TestRunningJobIsJoinedAndNeverDisplaced(t *testing.T) {
	f := newFixture(t)
	job := f.blockedInB("1")
	f.refused("different job that is running")(f.Start(f.ctx, f.plan("2"), client.Options{Rerun: plan.Rerun{Overwrite: true}}))
	f.got(client.Attached)(f.retry(f.out))
	attached := f.got(client.Attached)(f.start("1"))
	if jobs := testkit.Must(f.List(f.ctx)); len(jobs) != 1 || strings.Contains(jobs[0].Waiting, "interrupted") {
		t.Errorf("jobs: %v", jobs)
	}
	f.remove("hold")
	f.finishes(job, "1", "abc")
	f.finishes(attached, "1", "abc")
}

func TestCommandsAtOnceMakeOneJob(t *testing.T) {
	f := newFixture(t)
	f.write("hold", "")
	tags := []string{"1", "1", "2", "2"}
	jobs, errs := make([]*client.Handle, len(tags)), make([]error, len(tags))
	var started sync.WaitGroup
	for i, tag := range tags {
		started.Go(func() { jobs[i], errs[i] = f.start(tag) })
	}
	started.Wait()
	winner := slices.IndexFunc(jobs, func(job *client.Handle) bool { return job != nil && job.Action == client.Submitted })
	if winner < 0 {
		t.Fatal(errs)
	}
	for i, tag := range tags {
		if tag != tags[winner] {
			f.refused("different job that is running")(jobs[i], errs[i])
		} else if i != winner {
			f.got(client.Attached)(jobs[i], errs[i])
		}
	}
	f.remove("hold")
	f.finishes(jobs[winner], tags[winner], "abc")
	if left := testkit.Must(os.ReadDir(f.state(""))); len(left) != 1 {
		t.Errorf("state directories: %v", left)
	}
}

func TestKilledRunResumes(t *testing.T) {
	f := newFixture(t)
	f.write("hold", "")
	cmd := f.command("1")
	check(cmd.Start())
	f.until("a task runs", func() bool { return f.trace() != "" })
	watcher := f.got(client.Found)(f.Find(f.ctx, f.out))
	f.awaitB(watcher)
	_, err := watcher.Wait(f.ctx, func(*model.Status) { _ = cmd.Process.Kill() })
	if exit := cmd.Wait(); exit == nil || !errors.Is(err, client.ErrInterrupted) {
		t.Fatalf("the run ended with %v, and its watcher with %v", exit, err)
	}
	for _, status := range append(testkit.Must(f.List(f.ctx)), testkit.Must(watcher.Status(f.ctx))) {
		if !strings.Contains(status.Waiting, "sheaf retry "+watcher.ID) || status.Stages[0].Running != 0 {
			t.Errorf("status: %v", status)
		}
	}
	watcher.Close()
	f.remove("hold")
	f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
}

func TestResumeTakesTheNewPolicy(t *testing.T) {
	f := newFixture(t)
	f.interrupted("1")
	f.write("fail", "")
	for _, attempts := range []int32{2, 3} { // first interrupted, then failed
		f.maxAttempts = attempts
		if status := f.ends(f.got(client.Resumed)(f.start("1")), model.State_STATE_FAILED); status.CauseCount != attempts {
			t.Fatalf("failed %d times, want %d", status.CauseCount, attempts)
		}
	}
	f.remove("fail")
	job := f.got(client.Resumed)(f.retry(f.out))
	f.ends(job, model.State_STATE_SUCCEEDED)
	failures := 0
	for outcome, err := range job.Outcomes(f.ctx, 0, 0, 3) {
		if testkit.Must(outcome, err).Problem.GetClass() == model.Problem_CLASS_FAILED {
			failures++
		}
	}
	if failures != 5 || strings.Count(f.trace(), "a") != 1 {
		t.Errorf("%d failures, after tasks %q", failures, f.trace())
	}
}

func TestCancelFromElsewhere(t *testing.T) {
	f := newFixture(t)
	job := f.blockedInB("1")
	other := f.got(client.Found)(f.Find(f.ctx, job.ID))
	if status := testkit.Must(other.Cancel(f.ctx)); status.State != model.State_STATE_CANCELLED {
		t.Fatal(status)
	}
	f.ends(job, model.State_STATE_CANCELLED)
	f.remove("hold")
	f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
}

func TestInterruptedJobIsRevised(t *testing.T) {
	f := newFixture(t)
	id := f.interrupted("1")
	job := f.got(client.Revised)(f.start("2"))
	f.finishes(job, "2", "ababc")
	if job.ID != id {
		t.Errorf("job %s, want %s", job.ID, id)
	}
}

func TestOtherInputKeepsTheTasksThatItLeavesAlone(t *testing.T) {
	f := newFixture(t)
	id := f.interrupted("1")
	check(os.Chtimes(f.path("in/c"), time.Time{}, time.Unix(1, 0)))
	job := f.got(client.Revised)(f.start("1"))
	f.finishes(job, "1", "abbc")
	testkit.Equal(t, job.ID, id)
}

func TestReplacedJobCannotGoOn(t *testing.T) {
	f := newFixture(t)
	old := f.interrupted("1")
	job := f.got(client.Submitted)(f.Start(f.ctx, f.plan("2"), client.Options{Rerun: plan.Rerun{Fresh: true}}))
	f.refused("cannot go on")(f.retry(old))
	f.finishes(job, "2", "ababc")
	if jobs := testkit.Must(f.List(f.ctx)); len(jobs) != 2 || jobs[0].Id != old || jobs[0].State != model.State_STATE_CANCELLED {
		t.Errorf("jobs: %v", jobs)
	}
}

func TestMovedOutputIsNotItsOwners(t *testing.T) {
	f := newFixture(t)
	f.interrupted("1")
	check(os.Rename(f.out, f.path("moved")))
	f.out = f.path("moved")
	f.finishes(f.got(client.Submitted)(f.start("1")), "1", "ababc")
}

func TestOwnerElsewhereIsRefused(t *testing.T) {
	const id = "000000000-000000"
	for want, change := range map[string]func(*fixture, *model.Owner){
		`host "far"`:      func(_ *fixture, o *model.Owner) { o.Host = "far" },
		`cluster "big"`:   func(_ *fixture, o *model.Owner) { o.Cluster = "big" },
		"XDG_STATE_HOME=": func(f *fixture, o *model.Owner) { o.StateDir = f.dir },
		"not a job's id":  func(_ *fixture, o *model.Owner) { o.Job = "spool" },
	} {
		f := newFixture(t)
		owner := f.machine.NewOwner(id)
		change(f, owner)
		check(dircommit.New(f.out).Take(context.Background(), owner, "", nil))
		f.refused(want)(f.start("1"))
		f.refused(want)(f.Find(f.ctx, f.out))
		check(dircommit.New(f.out).Owned(context.Background(), owner.Job))
	}
}

func TestKillBeforeSubmit(t *testing.T) {
	for name, halfMade := range map[string]bool{"no state": false, "half a store": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			owner := f.machine.NewOwner("000000000-000000")
			owner.Fingerprint = f.plan("1").Fingerprint
			check(dircommit.New(f.out).Take(context.Background(), owner, "", nil))
			if halfMade {
				f.write(strings.TrimPrefix(owner.StateDir, f.dir)+"/store/member/snap/db", "torn")
			}
			f.finishes(f.got(client.Submitted)(f.start("1")), "1", "abc")
		})
	}
}

func TestRefusedSubmitLeavesNothing(t *testing.T) {
	f := newFixture(t)
	planned := f.plan("1")
	planned.Spec.Stages[0].Tasks = model.MaxTasks + 1
	f.refused("tasks")(f.Start(f.ctx, planned, client.Options{}))
	if state, left := testkit.Must(dircommit.New(f.out).Inspect(context.Background())), testkit.Must(os.ReadDir(f.state(""))); state.Owner != nil || len(left) > 0 {
		t.Errorf("left: %v, %v", state.Owner, left)
	}
}

// The last stages of the fixture's job.
const commit, cleanUp = 1, 2

// A cutOff is a coordinator whose worker is cut off at a stage: before it hears of the task, or before it reports.
type cutOff struct {
	client.Service
	stage int32
	ran   bool
	cut   context.CancelFunc
}

func (c cutOff) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	if !slices.ContainsFunc(request.Finished, func(o *model.Outcome) bool { return o.Claim.Stage == c.stage }) {
		response, err := c.Service.Sync(ctx, request)
		if c.ran || !slices.ContainsFunc(response.GetClaims(), func(claim *model.Claim) bool { return claim.Stage == c.stage }) {
			return response, err
		}
	}
	c.cut()
	return &model.SyncResponse{Fence: 1 << 40, Sequence: request.Sequence, Expired: true}, nil
}

func (f *fixture) interruptedAt(tag string, stage int32, ran bool) string {
	id := f.interrupted(tag)
	conn := f.machine.Open(id)
	defer conn.Release()
	check(conn.Call(f.ctx, func(ctx context.Context, service client.Service) error {
		ctx, cut := context.WithCancel(ctx)
		defer cut()
		_ = testkit.Must(worker.New(worker.Config{
			Coordinator: cutOff{service, stage, ran, cut}, Name: "w", Slots: 1, Scratch: f.TempDir(), Self: f.self,
			Logger: hclog.NewNullLogger(),
		})).Run(ctx)
		status := testkit.Must(testkit.Resend(f.T, service.Watch, &model.WatchRequest{Job: id})).Status
		if at := status.Stages[stage]; at.Attempts == 0 || at.Done > 0 {
			f.Errorf("the cut missed: %v", status)
		}
		return nil
	}))
	return id
}

func TestKillWhilePublishing(t *testing.T) {
	t.Run("after the moves", func(t *testing.T) {
		f := newFixture(t)
		f.interruptedAt("1", commit, true)
		f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
	})
	t.Run("after clean-up", func(t *testing.T) {
		f := newFixture(t)
		f.interruptedAt("1", cleanUp, true)
		f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
	})
	t.Run("a different job lets a sealed one finish", func(t *testing.T) {
		f := newFixture(t)
		id := f.interruptedAt("1", commit, false)
		f.refused("--overwrite")(f.start("2"))
		f.finishes(f.got(client.Found)(f.Find(f.ctx, id)), "1", "abbc")
	})
}
