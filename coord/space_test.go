package coord_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

const smallQuota = 4 << 20

func wantNoFit(t *testing.T, err error, advice string) {
	t.Helper()
	if connect.CodeOf(err) != connect.CodeFailedPrecondition || !strings.Contains(err.Error(), "does not fit") || !strings.Contains(err.Error(), advice) {
		t.Fatalf("got %v, want a refusal that says %q", err, advice)
	}
}

func TestAJobIsRefusedUnlessItFitsBesideWhatOthersWillWrite(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	config := store.Config{Dir: t.TempDir(), Quota: smallQuota}
	c := startOn(t, config, true)
	submit := func(job string, tasks int32) error {
		_, err := c.Submit(ctx, &model.SubmitRequest{Job: job, Spec: spec(tasks)})
		return err
	}
	retry := func(next *model.NextRevision) error {
		_, err := c.Retry(ctx, &model.RetryRequest{Job: "a", Revision: 1, Next: next})
		return err
	}
	wantNoFit(t, submit("a", 10_000), "--split-size")
	testkit.Check(t, submit("a", 3000))
	c.stop()

	c = startOn(t, config, true)
	wantNoFit(t, submit("b", 3000), "wait for jobs to end")
	testkit.Check(t, submit("a", 3000)) // as when a call is sent again
	testkit.Must(c.Cancel(ctx, &model.CancelRequest{Job: "a"}))
	testkit.Check(t, submit("b", 3000))

	wantNoFit(t, retry(nil), "wait for jobs to end")
	wantNoFit(t, retry(&model.NextRevision{Spec: spec(10_000)}), "--split-size")
	testkit.Check(t, retry(&model.NextRevision{Spec: spec(1000)}))
}

func TestTheLargestJobThatIsAcceptedRunsToItsEnd(t *testing.T) {
	t.Parallel()
	c := startOn(t, store.Config{Dir: t.TempDir(), Quota: smallQuota}, true)
	w := newCaller(rand.Text(), 256)
	const id = "1mb2ervgw-gb6hyz"
	for tasks := int32(10_000); ; tasks -= 100 {
		job := spec(tasks)
		job.Shuffle = model.Shuffle_SHUFFLE_WORKERS
		_, err := c.Submit(t.Context(), &model.SubmitRequest{Job: id, Spec: job})
		if err == nil {
			break
		}
		wantNoFit(t, err, "--store-quota")
	}
	// The records are as large as those of a real job on a cluster.
	const large = 1 << 35
	result := &model.Result{Size: large, Digest: 1, Stats: &model.Stats{
		BytesIn: large, BytesOut: large, RecordsIn: large, RecordsOut: large, CodeTime: large, SortTime: large, ShuffleTime: large, StorageTime: large,
	}}
	w.self.Name = "worker-0123.rack-45.cluster.example.com"
	w.self.Location = &model.Location{ShuffleDir: rand.Text(), Address: w.self.Name + ":40000"}
	var claims []*model.Claim
	testkit.Await(t, "the job has succeeded", func() bool {
		claims = w.finish(t, c, claims, result)
		return testkit.Must(c.Watch(t.Context(), &model.WatchRequest{Job: id})).Status.State == model.State_STATE_SUCCEEDED
	})
}

func manyCounters() *model.Result {
	result := &model.Result{Counters: map[string]int64{}}
	for i := range model.MaxCounters {
		result.Counters[fmt.Sprintf("g.%0100d", i)] = 1
	}
	return result
}

func TestAJobThatOutgrowsTheStoreHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startOn(t, store.Config{Dir: t.TempDir(), Quota: smallQuota}, true)
	w := newCaller("w", 8)
	testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: "j", Spec: spec(1000)}))
	testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: "other", Spec: spec(400)}))
	var finished []*model.Outcome
	testkit.Await(t, "the other job has succeeded", func() bool {
		claims := w.sync(t, c, finished...).Claims
		finished = nil
		for _, claim := range claims {
			outcome := &model.Outcome{Claim: claim, EndedAt: int64(time.Second)}
			if claim.Job == "j" {
				outcome.Result = manyCounters()
			}
			finished = append(finished, outcome)
		}
		if done := status(t, c).Stages[0].Done; done > 50 {
			t.Fatalf("%d tasks have stored their counters, and about 20 use up the job's share", done)
		}
		return testkit.Must(c.Watch(ctx, &model.WatchRequest{Job: "other"})).Status.State == model.State_STATE_SUCCEEDED
	})
	if waiting := status(t, c).Waiting; !strings.Contains(waiting, "so many counters") {
		t.Errorf("the job says %q", waiting)
	}
	testkit.Must(c.Cancel(ctx, &model.CancelRequest{Job: "j"}))
	testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: "next", Spec: spec(400)}))

	// Now it is known how much its tasks take.
	_, err := c.Retry(ctx, &model.RetryRequest{Job: "j", Revision: 1})
	wantNoFit(t, err, "--store-quota")
}

func TestTasksThatFillTheStoreLeaveRoomToCancelAndRevoke(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startOn(t, store.Config{Dir: t.TempDir(), Quota: smallQuota}, true)
	w := newCaller("w", 64)
	testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: "j", Spec: spec(64)}))
	long := strings.Repeat("x", model.MaxMessage)
	endless := &model.Problem{Class: model.Problem_CLASS_ABANDONED, Message: long, Command: long, Input: long}
	var finished []*model.Outcome
	var attempts int64
	movedAt := time.Now()
	// A shorter pause may be for history, which is dropped within two seconds.
	testkit.Await(t, "the job has stood still for a while", func() bool {
		reply, err := c.once.Sync(ctx, w.request(finished...))
		if err == nil {
			w.self.Lease = reply.Lease
			finished = nil
		}
		for _, claim := range reply.GetClaims() {
			finished = append(finished, &model.Outcome{Claim: claim, Problem: endless})
		}
		now := status(t, c)
		if now.Stages[0].Attempts != attempts {
			attempts = now.Stages[0].Attempts
			movedAt = time.Now()
		}
		if time.Since(movedAt) > 20*time.Second && c.store.Full() != nil {
			t.Fatal(c.store.Full())
		}
		return time.Since(movedAt) > 2*time.Second && strings.Contains(now.Waiting, "nearly full")
	})
	testkit.Must(testkit.Resend(t, c.admin.Revoke, &model.RevokeRequest{Name: "thief", Before: time.Now().UnixNano()}))
	testkit.Equal(t, testkit.Must(c.Cancel(ctx, &model.CancelRequest{Job: "j"})).Status.State, model.State_STATE_CANCELLED)
	_, err := c.Submit(ctx, &model.SubmitRequest{Job: "k", Spec: spec(1)})
	if connect.CodeOf(err) != connect.CodeFailedPrecondition || !strings.Contains(err.Error(), "takes no new job") {
		t.Errorf("a new job got %v", err)
	}
}
