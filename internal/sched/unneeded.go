package sched

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// While a pipeline runs, workers delete the files of its early stages, so that it does not need disk space for all
// steps at once. The leader names such files in each reply, until the worker's request says that they are deleted.

// maxDeletion keeps a reply small, however many tasks the job has.
const maxDeletion = 256

// A deletion is some files of one stage and shuffle directory that one worker should delete. It is not stored: a new
// leader names every unneeded file again, and deleting one twice does no harm.
type deletion struct {
	stage *stage
	// shuffleDir is "" for files in shared storage, which any worker can delete.
	shuffleDir string
	files      []model.PackedOutcome
}

// findLastUses sets each stage's lastUse: the last of the stages that read it, or that read one of those. Keeping
// that one further stage means that one lost file costs one task, and that a retry of the step that failed
// finds its input. If more is lost, the deleted files cause fetch failures like any others, and are made again.
func (j *jobState) findLastUses() {
	for _, st := range j.stages {
		st.lastUse = st.index
		if !st.Kind.RunsCode() {
			continue // It reads only what is to be published.
		}
		for _, read := range st.Reads {
			j.stages[read].lastUse = st.index
			for _, earlier := range j.stages[read].Reads {
				j.stages[earlier].lastUse = st.index
			}
		}
	}
}

// isUnneeded reports whether the stage's files can be deleted. Parts never can.
func (st *stage) isUnneeded(current *stage) bool {
	return !st.WritesParts && st.lastUse < current.index
}

// unneededFiles returns the winners whose files the worker should delete. It returns the same ones until the worker says
// that it has, so a lost reply leaves no file behind. They are named by attempt, so a late reply deletes no newer file.
func (j *jobState) unneededFiles(w *worker) (claims []*model.Claim) {
	current := j.currentStage()
	// Once only the commit is left, the clean-up will delete everything. An incremental job keeps all for its next run.
	if current == nil || !current.Kind.RunsCode() || j.Spec.Incremental {
		return nil
	}
	if d := j.deletions[w.Id]; d != nil {
		d.drop(w.request.Deleted)
		if len(d.files) == 0 || !d.stage.isUnneeded(current) {
			j.cancelDeletion(w.Id)
		}
	}
	if j.deletions[w.Id] == nil {
		d := j.nextDeletion(w, current)
		if d == nil {
			return nil
		}
		j.deletions[w.Id] = d
	}
	for _, winner := range j.deletions[w.Id].files {
		c := makerOf(winner)
		// The winner may be of an earlier revision, whose spec the worker can no longer get, so name the present one.
		claims = append(claims, &model.Claim{Job: c.Job, Stage: c.Stage, Task: c.Task, Attempt: c.Attempt, Revision: j.Revision})
	}
	return claims
}

// nextDeletion takes the next unneeded files that are on the worker or in shared storage. It returns nil if there are none.
func (j *jobState) nextDeletion(w *worker, current *stage) *deletion {
	for _, st := range j.stages[:current.index] {
		for _, dir := range []string{w.Location.GetShuffleDir(), ""} {
			allTaken := st.toDelete != nil && len(st.toDelete[dir]) == 0
			if allTaken || !st.isUnneeded(current) {
				continue
			}
			if st.toDelete == nil {
				st.toDelete = st.filesByShuffleDir()
			}
			files := st.toDelete[dir]
			if n := min(len(files), maxDeletion); n > 0 {
				st.toDelete[dir] = files[n:]
				return &deletion{stage: st, shuffleDir: dir, files: slices.Clone(files[:n])}
			}
		}
	}
	return nil
}

// cancelDeletion leaves the files that the worker has not deleted for a later deletion.
func (j *jobState) cancelDeletion(worker string) {
	d := j.deletions[worker]
	delete(j.deletions, worker)
	if d != nil && d.stage.toDelete != nil {
		d.stage.toDelete[d.shuffleDir] = append(d.stage.toDelete[d.shuffleDir], d.files...)
	}
}

func (d *deletion) drop(attempts []string) {
	deleted := make(map[string]bool, len(attempts))
	for _, attempt := range attempts {
		deleted[attempt] = true
	}
	d.files = slices.DeleteFunc(d.files, func(winner model.PackedOutcome) bool { return deleted[makerOf(winner).Attempt] })
}

func makerOf(winner model.PackedOutcome) *model.Claim {
	return winner.WithoutCounters().Unpack().Maker()
}

func (st *stage) filesByShuffleDir() map[string][]model.PackedOutcome {
	files := map[string][]model.PackedOutcome{}
	for i := range st.tasks {
		if winner := st.tasks[i].winner; winner.Size() > 0 {
			dir := winner.ShuffleDir()
			files[dir] = append(files[dir], winner)
		}
	}
	return files
}
