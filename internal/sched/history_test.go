package sched

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// withJob returns a scheduler with the job "j", which was submitted at time 100, and a function that stores its changes.
func withJob() (*Scheduler, func([]model.Change) *model.Status) {
	s := New(1)
	var revision int64
	store := func(changes []model.Change) *model.Status {
		for _, change := range changes {
			revision++
			s.Observe(model.Entry{Record: change.Put[0], ModRevision: revision})
		}
		return testkit.Must(s.Status("j"))
	}
	store(s.Submit("j", &model.Spec{Stages: []*model.Stage{{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: 1}}}, 100))
	return s, store
}

func TestAnInterruptionIsRecordedOnce(t *testing.T) {
	s, store := withJob()
	request := &model.RetryRequest{Job: "j", Revision: 1, InterruptedAt: 110}
	store(s.Resume(request, 500))
	status := store(s.Resume(request, 505))
	testkit.Equal(t, status.Revision, 1)
	testkit.Equal(t, status.Took(time.Unix(0, 520)), 30)
	for moment, want := range map[int64]time.Duration{105: 5, 300: 10, 507: 17} {
		testkit.Equal(t, status.TimeAt(moment), want)
	}

	// To change an interrupted job, a client cancels it first.
	status = store(s.Cancel(&model.CancelRequest{Job: "j", InterruptedAt: 520}, 900))
	testkit.Equal(t, status.Took(time.Unix(0, 950)), 30)
	testkit.Equal(t, status.EndedAt, 900) // Its record is kept from then on.
	status = store(testkit.Must(s.Retry(&model.RetryRequest{Job: "j", Revision: 1, InterruptedAt: 520}, 901)))
	testkit.Equal(t, status.Took(time.Unix(0, 902)), 31)
	testkit.Equal(t, status.History.LastPause().Label(), "interrupted")
}

func TestAnInterruptedJobDoesNotResumeInPlaceOfAnother(t *testing.T) {
	s, _ := withJob()
	request := &model.RetryRequest{Job: "j", Revision: 1, InterruptedAt: 110, Next: &model.NextRevision{Spec: &model.Spec{Plan: "other"}}}
	testkit.Equal(t, len(s.Resume(request, 500)), 0)
	if _, err := s.Retry(request, 500); !errors.Is(err, ErrRevised) {
		t.Errorf("the retry gave %v", err)
	}
}

func TestAHistoryStaysSmallAndItsTimeRight(t *testing.T) {
	s, store := withJob()
	changed := strings.Fields(strings.Repeat(strings.Repeat("é", 1000)+" ", 100))
	var status *model.Status
	now := int64(100)
	for revision := range int32(3 * maxPauses) {
		store(s.Cancel(&model.CancelRequest{Job: "j"}, now+1))
		now += 10
		status = store(testkit.Must(s.Retry(&model.RetryRequest{Job: "j", Revision: revision + 1, Changed: changed}, now)))
	}
	testkit.Equal(t, status.Took(time.Unix(0, now)), 3*maxPauses)
	testkit.Equal(t, len(status.History.Pauses), maxPauses)
	testkit.Equal(t, status.History.LastPause().MoreChanged, 100-maxChangedNames)
	if size := proto.Size(status.History); size > 24<<10 {
		t.Errorf("the history takes %d bytes", size)
	}
}
