package coord_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

type running struct {
	t *testing.T
	// once sends a call a single time.
	once  modelconnect.CoordinatorServiceHandler
	admin modelconnect.AdminServiceHandler
	store *store.Store
	stop  func()
}

func start(t *testing.T, dir string, forget bool) running {
	t.Helper()
	return startOn(t, store.Config{Dir: dir}, forget)
}

func startOn(t *testing.T, config store.Config, forget bool) running {
	t.Helper()
	return startWith(t, config, coord.Config{Lease: time.Hour, ForgetWorkers: forget})
}

func startWith(t *testing.T, config store.Config, own coord.Config) running {
	t.Helper()
	s, err := store.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	own.Store = s
	c := coord.New(own)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- c.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		s.Close()
	})
	t.Cleanup(stop)
	return running{t, c.Service(), c.Admin(), s, stop}
}

func spec(maps int32) *model.Spec {
	return &model.Spec{Format: 1, Policy: &model.Policy{MaxAttempts: 1}, Stages: []*model.Stage{
		{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: maps},
		{Name: "commit", Kind: model.Stage_KIND_COMMIT, Tasks: 1, Reads: []int32{0}},
	}}
}

// A caller is a worker that a test moves by hand.
type caller struct {
	self     *model.Worker
	sequence int64
}

func newCaller(id string, slots int32) *caller {
	return &caller{self: &model.Worker{Id: id, Slots: slots, Formats: []int32{1}}}
}

func (w *caller) request(finished ...*model.Outcome) *model.SyncRequest {
	w.sequence++
	return &model.SyncRequest{Worker: w.self, Sequence: w.sequence, Finished: finished}
}

// sync calls, as a worker does, until it has a reply and its reports are stored. A hold may end before either.
func (w *caller) sync(t *testing.T, c running, finished ...*model.Outcome) (reply *model.SyncResponse) {
	t.Helper()
	unstored := func(claim *model.Claim) bool {
		return slices.ContainsFunc(finished, func(o *model.Outcome) bool { return o.Claim.Attempt == claim.Attempt })
	}
	testkit.Await(t, "the worker is answered", func() bool {
		var err error
		reply, err = c.once.Sync(t.Context(), w.request(finished...))
		if code := connect.CodeOf(err); code == connect.CodeUnavailable || code == connect.CodeAborted {
			return false
		}
		return !slices.ContainsFunc(testkit.Must(reply, err).Claims, unstored)
	})
	w.self = proto.CloneOf(w.self)
	w.self.Lease = reply.Lease
	return reply
}

func (w *caller) claims(t *testing.T, c running) []*model.Claim {
	for {
		if claims := w.sync(t, c).Claims; len(claims) > 0 {
			return claims
		}
	}
}

func status(t *testing.T, c running) *model.Status {
	return testkit.Must(c.Watch(t.Context(), &model.WatchRequest{Job: "j"})).Status
}

func TestManyWorkersCompleteEachTaskOnce(t *testing.T) {
	c := start(t, t.TempDir(), true)
	const tasks = 6000
	testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(tasks)}))
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			w := newCaller(fmt.Sprint("w", i), 100)
			var finished []*model.Outcome
			for status(t, c).State == model.State_STATE_RUNNING {
				claims := w.sync(t, c, finished...).Claims
				finished = nil
				for _, claim := range claims {
					result := &model.Result{Counters: map[string]int64{"g.n": 1}}
					finished = append(finished, &model.Outcome{Claim: claim, Result: result})
					if claim.Stage == 1 {
						first := testkit.Must(c.ReadJob(t.Context(), &model.ReadJobRequest{Job: "j", Winners: true}))
						rest := testkit.Must(c.ReadJob(t.Context(), &model.ReadJobRequest{Job: "j", Winners: true, FromTask: int32(len(first.Winners))}))
						if len(rest.Winners) == 0 || len(first.Winners)+len(rest.Winners) != tasks {
							t.Errorf("pages of %d and %d winners", len(first.Winners), len(rest.Winners))
						}
					}
				}
			}
		})
	}
	workers.Wait()
	got := status(t, c)
	if got.State != model.State_STATE_SUCCEEDED || got.Counters["g.n"] != tasks+1 || got.Stages[0].Attempts != tasks {
		t.Error(got)
	}
	listed := 0
	for from := int32(0); from < tasks; {
		page := testkit.Must(c.ListOutcomes(t.Context(), &model.ListOutcomesRequest{Job: "j", FromTask: from, ToTask: tasks}))
		listed = listed + len(page.Outcomes)
		from = page.NextTask
	}
	if listed != tasks {
		t.Errorf("%d outcomes are listed", listed)
	}
}

func TestARestartKeepsClaimsOrForgetsThem(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, true)
	w := newCaller("w", 1)
	testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(1)}))
	first := w.claims(t, c)[0]
	c.stop()

	c = start(t, dir, false)
	if again := w.claims(t, c)[0]; again.Attempt != first.Attempt {
		t.Errorf("attempt %s became %s", first.Attempt, again.Attempt)
	}
	c.stop()

	c = start(t, dir, true)
	if reply := w.sync(t, c, &model.Outcome{Claim: first}); !reply.Expired {
		t.Errorf("a forgotten worker got %v", reply)
	}
	second := newCaller("w2", 1).claims(t, c)[0]
	if got := status(t, c).Stages[0]; model.CompareAttempts(second.Attempt, first.Attempt) <= 0 || got.Attempts != 2 || got.Done != 0 {
		t.Error(second, got)
	}
}

func TestALostFenceIsTakenAgain(t *testing.T) {
	c := start(t, t.TempDir(), true)
	w := newCaller("w", 1)
	testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(2)}))
	first := w.claims(t, c)[0]
	var stolen int64
	for stolen == 0 {
		_ = c.store.Lead(t.Context(), func(_ context.Context, term *store.Term) error {
			stolen = term.Fence
			return nil
		})
	}
	reply := w.sync(t, c, &model.Outcome{Claim: first})
	if got := status(t, c).Stages[0]; reply.Fence <= stolen || got.Done != 1 {
		t.Errorf("fence %d after %d: %v", reply.Fence, stolen, got)
	}
}

func TestRetryKeepsFinishedTasksAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, true)
	w := newCaller("w", 2)
	testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(2)}))
	claims := w.claims(t, c)
	w.sync(t, c, &model.Outcome{Claim: claims[0]}, &model.Outcome{Claim: claims[1], Problem: &model.Problem{Message: "oops"}})
	if got := testkit.Must(c.Watch(t.Context(), &model.WatchRequest{Job: "j", WaitMs: 30_000})).Status; got.Cause.GetProblem().GetMessage() != "oops" {
		t.Fatal(got)
	}
	c.stop()

	c = start(t, dir, true)
	testkit.Must(c.Retry(t.Context(), &model.RetryRequest{Job: "j", Revision: 1}))
	claims = newCaller("w2", 2).claims(t, c)
	if len(claims) != 1 || claims[0].Task != 1 || claims[0].Revision != 2 {
		t.Error(claims)
	}
}

func TestAnOlderSyncIsAborted(t *testing.T) {
	c := start(t, t.TempDir(), true)
	w := newCaller("w", 1)
	w.sync(t, c)
	older := w.request()
	w.sync(t, c)
	if _, err := c.once.Sync(t.Context(), older); connect.CodeOf(err) != connect.CodeAborted {
		t.Error(err)
	}
}

func TestRefusals(t *testing.T) {
	c := start(t, t.TempDir(), true)
	huge := spec(1)
	huge.Name = strings.Repeat("x", model.MaxSpecBytes)
	backwards := spec(1)
	backwards.Stages[0].Reads = []int32{1}
	for want, request := range map[string]*model.SubmitRequest{
		"not a job's id":       {Job: "a/b", Spec: spec(1)},
		"no stages":            {Job: "j"},
		"no tasks":             {Job: "j", Spec: spec(0)},
		"raise --split-size":   {Job: "j", Spec: spec(model.MaxTasks)},
		"the limit is 262144":  {Job: "j", Spec: huge},
		"does not come before": {Job: "j", Spec: backwards},
	} {
		if _, err := c.Submit(t.Context(), request); connect.CodeOf(err) != connect.CodeInvalidArgument || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := c.Cancel(t.Context(), &model.CancelRequest{Job: "j"}); connect.CodeOf(err) != connect.CodeNotFound {
		t.Error(err)
	}
	if _, err := c.once.Sync(t.Context(), &model.SyncRequest{}); connect.CodeOf(err) != connect.CodeInvalidArgument {
		t.Error(err)
	}
}
