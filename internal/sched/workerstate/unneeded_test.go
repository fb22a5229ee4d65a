package workerstate

import (
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestASpentFileIsDeletedOnceAndReportedUntilAReplyOmitsIt(t *testing.T) {
	s := begin(t, 1)
	a, b := []*model.Claim{{Attempt: "1-1"}}, []*model.Claim{{Attempt: "1-2"}}
	hear := func(spent, wantDelete []*model.Claim, wantReported ...string) {
		t.Helper()
		reply := s.replyTo(1)
		reply.Unneeded = spent
		deleting, reported := s.Reply(reply).Delete, s.Request(nil).Deleted
		if !slices.Equal(deleting, wantDelete) || !slices.Equal(reported, wantReported) {
			t.Fatalf("it deletes %v and reports %v", deleting, reported)
		}
	}
	both := slices.Concat(a, b)
	hear(both, both)
	hear(both, nil)
	s.Deleted(a, true)
	s.Deleted(b, false)
	hear(both, b, "1-1")
	s.Deleted(b, true)
	hear(b, nil, "1-2")
	hear(nil, nil)
}
