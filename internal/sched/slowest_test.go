package sched

import (
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func winnerAfter(n int, seconds float64, skew *model.Skew) *model.Outcome {
	elapsed := int64(seconds * float64(time.Second))
	return &model.Outcome{
		Claim: &model.Claim{Task: int32(n)}, EndedAt: elapsed,
		Result: &model.Result{Skew: skew, Stats: &model.Stats{CodeTime: elapsed, SortTime: 1, ShuffleTime: 2, StorageTime: 3}},
	}
}

func stageOf(skew *model.Skew, seconds ...float64) *stage {
	st := &stage{Stage: &model.Stage{Tasks: int32(len(seconds))}, tasks: make([]task, len(seconds))}
	for n, s := range seconds {
		winner := winnerAfter(n, s, skew)
		st.putWinner(winner, winner.Pack(), 1)
	}
	return st
}

func TestTheSlowestTaskIsNamedOnlyIfItDelayedTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		stage *stage
		job   time.Duration
		named bool
	}{
		"one slow task":        {stageOf(nil, 1, 20, 2), 25 * time.Second, true},
		"even tasks":           {stageOf(nil, 10, 20, 12), 25 * time.Second, false},
		"too short to notice":  {stageOf(nil, 0.1, 2, 0.1), 2 * time.Second, false},
		"little of a long job": {stageOf(nil, 1, 20, 2), time.Hour, false},
		"a lone reducer":       {stageOf(&model.Skew{Key: "k"}, 20), 25 * time.Second, false},
		"a lone gzip file":     {stageOf(&model.Skew{File: "a.gz"}, 20), 25 * time.Second, true},
	} {
		if got := c.stage.slowestTask(int64(c.job)); (got != nil) != c.named {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTimesAndTheSlowestTaskGoWithTheirWinner(t *testing.T) {
	st := stageOf(nil, 1, 20, 2)
	if slow := st.slowestTask(0); slow.GetTask() != 1 || slow.Took != 20e9 || slow.Usual != 1.5e9 {
		t.Fatalf("got %v", slow)
	}
	winner := winnerAfter(1, 1, nil)
	st.putWinner(winner, winner.Pack(), 2)
	if slow, s := st.slowestTask(0), &st.totals.stats; slow != nil || s.CodeTime != 4e9 || s.SortTime != 3 || s.ShuffleTime != 6 || s.StorageTime != 9 {
		t.Errorf("got %v and %v", slow, s)
	}
}

// Only one leader has seen the claims that were deleted without a record.
func TestTheSlowestTaskFollowsFromWinnersAlone(t *testing.T) {
	j := &jobState{stages: []*stage{stageOf(nil, 1, 20, 2)}}
	statuses := []*model.StageStatus{{EndedAt: int64(time.Hour)}}
	j.addSlowestTasks(statuses)
	if statuses[0].SlowestTask.GetTask() != 1 {
		t.Errorf("got %v", statuses[0].SlowestTask)
	}
}
