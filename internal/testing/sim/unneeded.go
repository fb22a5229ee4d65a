package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// deleteUnneeded takes a while, and may fail.
func (k *worker) deleteUnneeded(claims []*model.Claim) {
	if len(claims) == 0 {
		return
	}
	k.after(k.lag(time.Second), &k.process, func() {
		failed := k.injects(k.fail)
		for _, c := range claims {
			file := k.check.attempts[c.Attempt]
			require(!file.onWorker() || file.worker.disk == k.disk, "%s is told to delete %v, which another holds", k.name, file)
			if !failed {
				file.damage = missing
				file.deleted = true
				k.note("unneeded file deleted", c.Attempt)
			}
		}
		k.state.Deleted(claims, !failed)
		k.syncSoon()
	})
}

// isUnneeded reports whether the stage has no parts, and the job is past its readers, and theirs too.
func (b *jobHistory) isUnneeded(stage int32) bool {
	reads := func(reader, read int32) bool { return slices.Contains(b.Spec.Stages[reader].Reads, read) }
	last := stage
	for i, st := range b.Spec.Stages {
		indirectly := slices.ContainsFunc(st.Reads, func(read int32) bool { return reads(read, stage) })
		if st.Kind.RunsCode() && (reads(int32(i), stage) || indirectly) {
			last = int32(i)
		}
	}
	return !b.Spec.Incremental && !b.Spec.Stages[stage].WritesParts && b.allWon(last+1)
}

// deletesUnneeded reports whether the job has lost nothing, and has code left to run.
func (b *jobHistory) deletesUnneeded() bool {
	for i, st := range b.Spec.Stages {
		if won, whole := b.won(int32(i)); !whole {
			return b.running() && !won && st.Kind.RunsCode()
		}
	}
	return false
}

// checkUnneeded demands that a reply names only unneeded files, and names some for as long as any is left to this worker.
func (c *checker) checkUnneeded(t *term, request *model.SyncRequest, reply *model.SyncResponse) {
	if t.deposed() {
		return
	}
	id := request.Worker.Id
	for _, unneeded := range reply.Unneeded {
		b := c.jobs[unneeded.Job]
		file := c.attempts[unneeded.Attempt]
		require(b.isUnneeded(unneeded.Stage), "%s tells %s to delete %v, which is still needed", t.name, id, file)
		require(unneeded.Revision == b.Revision, "%s names %v by a revision whose spec no worker can get", t.name, file)
		if file.deleter == id {
			c.w.reached["unneeded file named again"]++
		}
		if file.Revision != b.Revision {
			c.w.reached["kept file unneeded"]++
		}
		file.deleter = id
	}
	for _, job := range request.Jobs {
		b := c.jobs[job]
		if t.behind() || !b.deletesUnneeded() || slices.ContainsFunc(reply.Unneeded, func(unneeded *model.Claim) bool { return unneeded.Job == job }) {
			continue
		}
		for stage, tasks := range b.tasks {
			for i := 0; i < len(tasks) && b.isUnneeded(int32(stage)); i++ {
				file := c.attempts[tasks[i].winner.Claim.Attempt].maker()
				inReach := !file.onWorker() || file.worker.disk == c.workerByID[id].disk
				leftToAnother := file.deleter != id && c.members[file.deleter] != nil
				require(file.deleted || !inReach || leftToAnother, "%s does not tell %s to delete %v", t.name, id, file)
			}
		}
	}
}
