package sched

import (
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func winnerAfter(n int, seconds float64, bulk *model.Skew) *model.Outcome {
	spent := int64(seconds * float64(time.Second))
	return &model.Outcome{
		Claim: &model.Claim{Task: int32(n)}, EndedAt: spent,
		Result: &model.Result{Skew: bulk, Stats: &model.Stats{CodeTime: spent, SortTime: 1, ShuffleTime: 2, StorageTime: 3}},
	}
}

func stageOf(bulk *model.Skew, seconds ...float64) *stage {
	st := &stage{Stage: &model.Stage{Tasks: int32(len(seconds))}, tasks: make([]task, len(seconds))}
	for n, s := range seconds {
		st.putWinner(winnerAfter(n, s, bulk), 1)
	}
	return st
}

func TestOnlyATaskThatMattersIsAHoldUp(t *testing.T) {
	for name, c := range map[string]struct {
		stage *stage
		job   time.Duration
		held  bool
	}{
		"one slow task":        {stageOf(nil, 1, 20, 2), 25 * time.Second, true},
		"even tasks":           {stageOf(nil, 10, 20, 12), 25 * time.Second, false},
		"too short to notice":  {stageOf(nil, 0.1, 2, 0.1), 2 * time.Second, false},
		"little of a long job": {stageOf(nil, 1, 20, 2), time.Hour, false},
		"a lone reducer":       {stageOf(&model.Skew{Key: "k"}, 20), 25 * time.Second, false},
		"a lone gzip file":     {stageOf(&model.Skew{File: "a.gz"}, 20), 25 * time.Second, true},
	} {
		if got := c.stage.holdUp(int64(c.job)); (got != nil) != c.held {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTimesAndHoldUpsGoWithTheirWinner(t *testing.T) {
	st := stageOf(nil, 1, 20, 2)
	if h := st.holdUp(0); h.GetTask() != 1 || h.Took != 20e9 || h.Usual != 1.5e9 {
		t.Fatalf("got %v", h)
	}
	st.putWinner(winnerAfter(1, 1, nil), 2)
	if h, s := st.holdUp(0), &st.totals.stats; h != nil || s.CodeTime != 4e9 || s.SortTime != 3 || s.ShuffleTime != 6 || s.StorageTime != 9 {
		t.Errorf("got %v and %v", h, s)
	}
}

// Only one leader has seen the claims that were deleted without a record.
func TestAHoldUpFollowsFromWinnersAlone(t *testing.T) {
	j := &job{stages: []*stage{stageOf(nil, 1, 20, 2)}}
	statuses := []*model.StageStatus{{EndedAt: int64(time.Hour)}}
	j.noteHoldUps(statuses)
	if statuses[0].SlowestTask.GetTask() != 1 {
		t.Errorf("got %v", statuses[0].SlowestTask)
	}
}
