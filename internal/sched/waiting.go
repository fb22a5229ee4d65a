package sched

import (
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// waitReason says why a job is not moving, if the reason lies with the workers, the store or other jobs.
func (s *Scheduler) waitReason(j *jobState) string {
	st := j.currentStage()
	switch {
	case j.active > 0 || st == nil:
		return ""
	case j.AwaitsUpload:
		return "its input is being uploaded; if the command that did that has died, run it again"
	case s.exceedsSpace(j):
		return "its tasks have so many counters that the rest will not fit in the coordinators' store; " +
			"raise --store-quota, or cancel it and use fewer counters or a larger --split-size"
	case len(j.awaitsEmpty.workers) > 0:
		return "a task has lost several workers, and waits for an empty one to run alone on"
	case s.anyWorker(j, st, func(w *worker) bool { return !j.backoffs[w.Id].isUnfit() }):
		return s.whyNotYet(j, st)
	}
	var unfit *worker
	var most *model.Resources
	for _, w := range s.workers {
		if w.canRun(j, st) && (unfit == nil || w.Id < unfit.Id) {
			unfit = w
		}
		if w.suits(j) && (most == nil || !w.Offers.Fits(most)) {
			most = most.Max(w.Offers)
		}
	}
	switch {
	case unfit != nil:
		return fmt.Sprintf("no worker can run it; %s says: %s", unfit.Name, j.backoffs[unfit.Id].unfit.Message)
	case most != nil:
		return unmetNeeds(st, most)
	case s.OwnWorkers:
		return ""
	case len(s.workers) > 0 && j.Spec.Platform != "":
		return fmt.Sprintf("it needs a worker on %s that is neither draining nor too old; start one with `sheaf worker`", j.Spec.Platform)
	case len(s.workers) > 0:
		return "every worker is draining, or too old for this job; start one with `sheaf worker`"
	}
	return "there are no workers; start one with `sheaf worker`"
}

// whyNotYet explains the wait of a job that some worker could serve. To wait for one's turn is not worth a word.
func (s *Scheduler) whyNotYet(j *jobState, st *stage) string {
	outranked := slices.ContainsFunc(s.running, func(other *jobState) bool { return other.priority() > j.priority() && other.active > 0 })
	isFree := func(w *worker) bool {
		return w.active < int(w.Slots) && st.amounts.FitsIn(w.room()) && !j.backoffs[w.Id].isUnfit()
	}
	switch {
	case len(j.unconfirmed) > 0 && st.Kind.RunsCode():
		return "to keep to --max-running, it waits for workers to confirm that its earlier attempts have ended"
	case st.needs == nil && !outranked, s.anyWorker(j, st, isFree):
		return ""
	case st.needs == nil:
		return "the workers are busy, and jobs of higher priority go first"
	}
	return fmt.Sprintf("%s needs %s, and the workers that offer that are busy", st.Name, st.needs.Text())
}

// unmetNeeds explains why no worker meets the stage's needs, given the most that any offers of each thing.
func unmetNeeds(st *stage, most *model.Resources) string {
	unmet := st.needs.Unmet(most)
	if unmet.IsZero() {
		return fmt.Sprintf("%s needs %s, and no one worker offers all of that", st.Name, st.needs.Text())
	}
	reason := fmt.Sprintf("%s needs %s, and no worker offers that", st.Name, unmet.Text())
	nearest := &model.Resources{Memory: min(most.Memory, unmet.Memory), Cores: min(most.Cores, unmet.Cores), Gpus: min(most.Gpus, unmet.Gpus)}
	if !nearest.IsZero() {
		reason += "; the most is " + nearest.Rounded()
	}
	return reason
}
