package sched

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A status names a stage's slowest task only if that delayed the job: it took at least three times as long as the others,
// and the excess is at least three seconds and a quarter of the job's time.
const (
	slowestFactor     = 3
	slowestMinExcess  = 3 * time.Second
	slowestJobDivisor = 4
)

func duration(o *model.Outcome) int64 { return o.EndedAt - o.StartedAt }

// addSlowestTasks fills in SlowestTask for the stages that are complete.
func (j *jobState) addSlowestTasks(stages []*model.StageStatus) {
	var jobTime int64
	for _, st := range j.stages {
		if st.isComplete() {
			jobTime += st.extremes().span
		}
	}
	for i, st := range j.stages {
		if st.isComplete() {
			stages[i].SlowestTask = st.slowestTask(jobTime)
		}
	}
}

// mayBeSlowest reports whether a status might come to name this winner, as far as the winners before it tell.
func (st *stage) mayBeSlowest(winner *model.Outcome) bool {
	usual := st.totals.busy / max(st.ran(), 1)
	return duration(winner) >= max(int64(slowestMinExcess), 2*usual)
}

func (st *stage) isComplete() bool { return len(st.tasks) > 0 && st.winners == st.Tasks }

// extremes are computed from a complete stage's winners only, so that every leader finds the same.
type extremes struct {
	slowest *model.Outcome
	// span lasts from the first winner's start to the last one's end.
	span int64
}

// extremes caches its result until a winner changes, which is rare in a complete stage. Unlike a sum, a maximum cannot be
// updated when a winner is taken out.
func (st *stage) extremes() *extremes {
	if st.totals.extremes == nil {
		slowest := st.tasks[0].winner
		first, last := slowest.StartedAt(), slowest.EndedAt()
		longest := last - first
		for n := range st.tasks {
			winner := st.tasks[n].winner
			started, ended := winner.StartedAt(), winner.EndedAt()
			first, last = min(first, started), max(last, ended)
			if ended-started > longest {
				slowest, longest = winner, ended-started
			}
		}
		st.totals.extremes = &extremes{slowest.Unpack(), last - first}
	}
	return st.totals.extremes
}

func (st *stage) slowestTask(jobTime int64) *model.SlowestTask {
	slowest := st.extremes().slowest
	slow := &model.SlowestTask{
		Task: slowest.Claim.Task, Took: duration(slowest), WorkerName: slowest.WorkerName, Skew: slowest.Result.GetSkew(),
		Stats: slowest.Result.GetStats(), Input: slowest.SlowInput,
	}
	switch {
	case slowest.Result.GetOrigin() != nil:
		return nil
	case st.ran() > 1:
		slow.Usual = (st.totals.busy - slow.Took) / (st.ran() - 1)
	case slow.Skew.GetFile() == "":
		return nil // A stage of one task is the user's choice, unless its input is a file that cannot be split.
	}
	excess := slow.Took - slow.Usual
	if slow.Took < slowestFactor*slow.Usual || excess < max(int64(slowestMinExcess), jobTime/slowestJobDivisor) {
		return nil
	}
	return slow
}
