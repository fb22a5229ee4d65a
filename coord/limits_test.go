package coord_test

import (
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// finish reports each claim with this result, and returns the next claims.
func (w *caller) finish(t *testing.T, c running, claims []*model.Claim, result *model.Result) []*model.Claim {
	var finished []*model.Outcome
	for _, claim := range claims {
		finished = append(finished, &model.Outcome{Claim: claim, Result: result, EndedAt: int64(time.Second)})
	}
	return w.sync(t, c, finished...).Claims
}

func TestAFullStoreRefusesJobsUntilItHasCollected(t *testing.T) {
	t.Parallel()
	const quota, tasks = 16 << 20, 380
	c := startOn(t, store.Config{Dir: t.TempDir(), Quota: quota}, true)
	w := newCaller("w", 32)
	used := func() int64 { n, _ := c.store.Space(); return n }
	submit := func(job string) error {
		_, err := c.Submit(t.Context(), &model.SubmitRequest{Job: job, Spec: spec(tasks)})
		return err
	}
	testkit.Must(0, submit("j"))
	claims := w.claims(t, c)
	for status(t, c).Stages[0].Done < tasks {
		claims = w.finish(t, c, claims, manyCounters())
	}
	testkit.Await(t, "the records are counted", func() bool { return used() > quota/2 })
	if err := submit("k"); connect.CodeOf(err) != connect.CodeFailedPrecondition || !strings.Contains(err.Error(), "--store-quota") {
		t.Fatalf("a new job got %v", err)
	}
	if err := submit("j"); err != nil {
		t.Errorf("a Submit that was sent again got %v", err)
	}
	for status(t, c).State == model.State_STATE_RUNNING {
		claims = w.finish(t, c, claims, nil)
	}
	// Collection and compaction stop at half, wherever their ticks have got to.
	testkit.Await(t, "there is room", func() bool { return used() <= quota/2 })
	testkit.Must(0, submit("k"))
	if got := status(t, c); got.State != model.State_STATE_SUCCEEDED || got.Stages[0].Done != tasks || len(got.Counters) != model.MaxCounters {
		t.Errorf("the summary has become %v", got)
	}
}

// A report that the store refused would end every term, since the worker sends it again to each.
func TestNoReportIsTooLargeToStore(t *testing.T) {
	for name, fill := range map[string]func(*model.Outcome){
		"source": func(o *model.Outcome) {
			o.Problem = &model.Problem{LostSource: &model.Claim{Attempt: strings.Repeat("x", 2<<20)}}
		},
		"counters' names": func(o *model.Outcome) {
			o.Result = &model.Result{Counters: map[string]int64{o.Claim.Attempt + strings.Repeat("x", 60<<10): 1}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, t.TempDir(), true)
			w := newCaller("w", 40)
			testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(40)}))
			for claims := w.claims(t, c); len(claims) > 0; {
				var finished []*model.Outcome
				for _, claim := range claims {
					finished = append(finished, &model.Outcome{Claim: claim})
					fill(finished[len(finished)-1])
				}
				claims = w.sync(t, c, finished...).Claims
			}
			if got := testkit.Must(c.Watch(t.Context(), &model.WatchRequest{Job: "j", WaitMs: 30_000})).Status; got.State != model.State_STATE_FAILED {
				t.Errorf("the job is %s", got.State.Label())
			}
		})
	}
}

func TestAJobWithMoreAttemptsThanOneTransactionTakesCanBeCancelled(t *testing.T) {
	const tasks = 2500
	c := start(t, t.TempDir(), true)
	w := newCaller("w", tasks)
	testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(tasks)}))
	testkit.Await(t, "every task is claimed", func() bool { return len(w.sync(t, c).Claims) == tasks })
	got := testkit.Must(c.Cancel(t.Context(), &model.CancelRequest{Job: "j"})).Status
	if got.State != model.State_STATE_CANCELLED || got.Stages[0].Attempts != tasks {
		t.Errorf("the job has become %v", got)
	}
	first := testkit.Must(c.ListOutcomes(t.Context(), &model.ListOutcomesRequest{Job: "j", ToTask: 1})).Outcomes
	if len(first) != 1 || first[0].Problem.GetClass() != model.Problem_CLASS_CANCELLED {
		t.Errorf("the first task has the outcomes %v", first)
	}
}
