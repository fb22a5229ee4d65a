package coord_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

func TestAStoreFullOfLiveRecordsIsReadAndKeepsItsWorkers(t *testing.T) {
	t.Parallel()
	onShortLeases(t, fillWithLiveRecords)
}

func fillWithLiveRecords(t *testing.T, step func()) error {
	const jobs = 8
	ctx := t.Context()
	dir := t.TempDir()
	c := startWith(t, store.Config{Dir: dir}, coord.Config{})
	w := newCaller("w", 1)
	silent := newCaller("silent", 1)
	for i := range jobs - 1 {
		large := spec(1)
		large.Name = strings.Repeat("x", 200<<10)
		large.Platform = "none"
		testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: fmt.Sprint("large", i), Spec: large}))
	}
	testkit.Must(c.Submit(ctx, &model.SubmitRequest{Job: "j", Spec: spec(2)}))
	step()
	held := w.finish(t, c, w.claims(t, c), nil)
	if len(held) == 0 {
		return errors.New("the worker holds nothing")
	}
	silent.sync(t, c)
	c.stop()
	step()

	c = startWith(t, store.Config{Dir: dir, Quota: 1 << 20}, coord.Config{})
	refused := func(_ any, err error) {
		t.Helper()
		if connect.CodeOf(err) != connect.CodeUnavailable || !strings.Contains(err.Error(), "store is full") {
			t.Fatalf("a call that needs a leader got %v", err)
		}
	}
	// If w's calls renewed nothing, its lease would end with the other.
	outlastLease(t, c, silent, func() {
		step()
		refused(c.once.Sync(ctx, w.request()))
	})
	refused(c.once.Cancel(ctx, &model.CancelRequest{Job: "j"}))
	refused(c.once.ReadJob(ctx, &model.ReadJobRequest{Job: "j", Winners: true, FromTask: 2}))
	if got := status(t, c); got.Stages[0].Done != 1 || got.Stages[0].Running != 1 || !strings.Contains(got.Waiting, "store is full") {
		return fmt.Errorf("the status is %v", got)
	}
	if listed := testkit.Must(c.ListJobs(ctx, &model.ListJobsRequest{})).Jobs; len(listed) != jobs || !strings.Contains(listed[0].Waiting, "store is full") {
		t.Errorf("%d jobs are listed, or without the cause", len(listed))
	}
	if got := testkit.Must(c.ListOutcomes(ctx, &model.ListOutcomesRequest{Job: "j", ToTask: 2})).Outcomes; len(got) != 1 {
		t.Errorf("the outcomes are %v", got)
	}
	if page := testkit.Must(testkit.Resend(t, c.admin.Backup, &model.BackupRequest{})); page.Header.Fence == 0 || len(page.Records) < jobs+1 {
		t.Errorf("the backup has %v and %d records", page.Header, len(page.Records))
	}
	c.stop()
	step()

	c = startWith(t, store.Config{Dir: dir}, coord.Config{})
	if reply := w.sync(t, c); len(reply.Claims) != 1 || reply.Claims[0].Attempt != held[0].Attempt {
		return fmt.Errorf("the worker held %s, and is told %v", held[0].Attempt, reply)
	}
	return nil
}
