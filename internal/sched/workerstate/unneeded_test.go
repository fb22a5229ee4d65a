package workerstate

import (
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestAnUnneededFileIsDeletedOnceAndReportedUntilAReplyOmitsIt(t *testing.T) {
	s := newHarness(t, 1)
	a, b := []*model.Claim{{Attempt: "1-1"}}, []*model.Claim{{Attempt: "1-2"}}
	check := func(unneeded, wantDelete []*model.Claim, wantReported ...string) {
		t.Helper()
		reply := s.replyTo(1)
		reply.Unneeded = unneeded
		deleting, reported := s.Reply(reply).Delete, s.Request(nil).Deleted
		if !slices.Equal(deleting, wantDelete) || !slices.Equal(reported, wantReported) {
			t.Fatalf("it deletes %v and reports %v", deleting, reported)
		}
	}
	both := slices.Concat(a, b)
	check(both, both)
	check(both, nil)
	s.Deleted(a, true)
	s.Deleted(b, false)
	check(both, b, "1-1")
	s.Deleted(b, true)
	check(b, nil, "1-2")
	check(nil, nil)
}
