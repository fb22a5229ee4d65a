package coord

import (
	"context"
	"testing"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// deposable leads one term, which has stored the job j, and does not hear of the fence that depose takes. ended is
// closed when the term is over.
func deposable(t *testing.T) (c *Coordinator, depose func(), ended <-chan struct{}) {
	s, err := store.Open(t.Context(), store.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	takeFence := func() (taken *store.Term) {
		testkit.Await(t, "a fence is taken", func() bool {
			return s.Lead(t.Context(), func(_ context.Context, term *store.Term) error { taken = term; return nil }) == nil
		})
		return taken
	}
	// A write that times out ends the term, and nothing here begins the next.
	testkit.Await(t, "a term stores the job in time", func() bool {
		leader := New(Config{Store: s})
		stored := takeFence()
		done := make(chan struct{})
		go func() {
			defer close(done)
			_ = leader.lead(t.Context(), stored) // It ends only with an error.
		}()
		t.Cleanup(func() { <-done })
		c = leader
		ended = done
		err = submit(t, leader, "j")
		return connect.CodeOf(err) != connect.CodeUnavailable
	})
	testkit.Check(t, err)
	return c, func() { takeFence() }, ended
}

func submit(t *testing.T, c *Coordinator, job string) error {
	spec := &model.Spec{Stages: []*model.Stage{{Tasks: 1}}}
	_, err := c.Service().Submit(t.Context(), &model.SubmitRequest{Job: job, Spec: spec})
	return err
}

func TestADeposedLeaderNamesNoWinners(t *testing.T) {
	c, depose, _ := deposable(t)
	lastPage := &model.ReadJobRequest{Job: "j", Winners: true, FromTask: 1}
	if _, err := testkit.Resend(t, c.Service().ReadJob, lastPage); err != nil {
		t.Fatal(err)
	}
	depose()
	if reply, err := c.Service().ReadJob(t.Context(), lastPage); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Error(reply, err)
	}
}

// A term treats a write that timed out, and may yet land, like any other that fails.
func TestAFailedWriteEndsTheTerm(t *testing.T) {
	c, depose, ended := deposable(t)
	depose()
	if err := submit(t, c, "after"); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Fatal(err)
	}
	testkit.Await(t, "the term has ended", func() bool {
		select {
		case <-ended:
			return true
		default:
			return false
		}
	})
}
