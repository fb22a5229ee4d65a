package sched

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A task has held its job up if it took so many times as long as the others of its stage, and the excess is both long
// enough to notice and such a part of the job's time.
const (
	holdUpFactor = 3
	holdUpLeast  = 3 * time.Second
	holdUpPart   = 4
)

func took(o *model.Outcome) int64 { return o.EndedAt - o.StartedAt }

// noteHoldUps judges the stages that have ended.
func (j *job) noteHoldUps(stages []*model.StageStatus) {
	var jobTime int64
	for _, st := range j.stages {
		if st.whole() {
			jobTime += st.extremes().span
		}
	}
	for i, st := range j.stages {
		if st.whole() {
			stages[i].SlowestTask = st.holdUp(jobTime)
		}
	}
}

func (st *stage) whole() bool { return len(st.tasks) > 0 && st.winners == st.Tasks }

// extremes follow from a whole stage's winners alone, so that every leader judges alike.
type extremes struct {
	slowest *model.Outcome
	// span lasts from the first winner's start to the last one's end.
	span int64
}

// extremes cannot be taken back as a sum can, so they are found anew after a change. In a whole stage those are rare.
func (st *stage) extremes() *extremes {
	if st.totals.extremes == nil {
		slowest := st.tasks[0].winner
		first, last := slowest.StartedAt, slowest.EndedAt
		for n := range st.tasks {
			winner := st.tasks[n].winner
			first, last = min(first, winner.StartedAt), max(last, winner.EndedAt)
			if took(winner) > took(slowest) {
				slowest = winner
			}
		}
		st.totals.extremes = &extremes{slowest, last - first}
	}
	return st.totals.extremes
}

func (st *stage) holdUp(jobTime int64) *model.SlowestTask {
	slowest := st.extremes().slowest
	h := &model.SlowestTask{Task: slowest.Claim.Task, Took: took(slowest), WorkerName: slowest.WorkerName, Skew: slowest.Result.GetSkew()}
	if st.Tasks > 1 {
		h.Usual = (st.totals.busy - h.Took) / int64(st.Tasks-1)
	} else if h.Skew.GetFile() == "" {
		return nil // Only a file that cannot be cut makes a stage of one task against the user's wish.
	}
	if excess := h.Took - h.Usual; h.Took < holdUpFactor*h.Usual || excess < max(int64(holdUpLeast), jobTime/holdUpPart) {
		return nil
	}
	return h
}
