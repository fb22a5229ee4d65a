package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxSweep keeps a reply small, however many tasks the job has.
const maxSweep = 256

// A sweep is some files of one stage and holder that one worker should delete. It is not stored: a new leader names
// every spent file again, and deleting one twice does no harm.
type sweep struct {
	stage  *stage
	holder string
	files  []*model.Claim
}

// readUntil returns the last stage that reads this one, or else the stage itself.
func (j *job) readUntil(index int32) int32 {
	for _, st := range slices.Backward(j.stages[index:]) {
		if slices.Contains(st.Reads, index) {
			return st.index
		}
	}
	return index
}

// isSpent reports whether the stage's files can be deleted: its readers are complete, as are the readers of those. So
// one lost file costs one task, and a rerun of the step that failed finds its input. If more is lost, the files are
// missed like any others, and made again.
func (j *job) isSpent(st, open *stage) bool { return j.readUntil(j.readUntil(st.index)) < open.index }

// spent returns the winners whose files the worker should delete. It returns the same ones until the worker says that it
// has, so a lost reply leaves no file behind. Since they are named by attempt, a late reply deletes no newer ones.
func (j *job) spent(w *worker) (claims []*model.Claim) {
	open := j.open()
	if open == nil || open.Step == 0 { // which commit is too, and clean-up follows that
		return nil
	}
	if current := j.sweeps[w.Id]; current != nil {
		current.drop(w.request.Deleted)
		if len(current.files) == 0 || !j.isSpent(current.stage, open) {
			j.cancelSweep(w.Id)
		}
	}
	if j.sweeps[w.Id] == nil && !j.startSweep(w, open) {
		return nil
	}
	for _, c := range j.sweeps[w.Id].files {
		// A kept winner is of an earlier revision, whose spec the worker cannot get.
		claims = append(claims, &model.Claim{Job: c.Job, Stage: c.Stage, Task: c.Task, Attempt: c.Attempt, Revision: j.Revision})
	}
	return claims
}

// startSweep gives the worker the next of its own files or of the shared ones, and reports whether there were any.
func (j *job) startSweep(w *worker, open *stage) bool {
	for _, st := range j.stages[:open.index] {
		for _, holder := range []string{w.Location.GetShuffleDir(), ""} {
			if st.unswept != nil && len(st.unswept[holder]) == 0 || !j.isSpent(st, open) {
				continue
			}
			if st.unswept == nil {
				st.listFiles()
			}
			left := st.unswept[holder]
			if n := min(len(left), maxSweep); n > 0 {
				j.sweeps[w.Id] = &sweep{stage: st, holder: holder, files: slices.Clone(left[:n])}
				st.unswept[holder] = left[n:]
				return true
			}
		}
	}
	return false
}

// cancelSweep leaves what the worker has not deleted for a later sweep.
func (j *job) cancelSweep(worker string) {
	current := j.sweeps[worker]
	delete(j.sweeps, worker)
	if current != nil && current.stage.unswept != nil {
		unswept := current.stage.unswept
		unswept[current.holder] = append(unswept[current.holder], current.files...)
	}
}

func (s *sweep) drop(attempts []string) {
	deleted := make(map[string]bool, len(attempts))
	for _, attempt := range attempts {
		deleted[attempt] = true
	}
	s.files = slices.DeleteFunc(s.files, func(c *model.Claim) bool { return deleted[c.Attempt] })
}

func (st *stage) listFiles() {
	st.unswept = map[string][]*model.Claim{}
	for i := range st.tasks {
		if winner := st.tasks[i].winner; winner != nil && winner.Result.GetSize() > 0 {
			holder := winner.Location.GetShuffleDir()
			st.unswept[holder] = append(st.unswept[holder], winner.Claim)
		}
	}
}
