package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// deleteSpent takes a while, and may fail.
func (k *worker) deleteSpent(claims []*model.Claim) {
	if len(claims) == 0 {
		return
	}
	k.after(k.lag(time.Second), &k.process, func() {
		failed := k.strikes(k.fail)
		for _, c := range claims {
			file := k.check.runs[c.Attempt]
			require(!file.onWorker() || file.worker.disk == k.disk, "%s is told to delete %v, which another holds", k.name, file)
			if !failed {
				file.damage, file.deleted = missing, true
				k.note("spent file deleted", c.Attempt)
			}
		}
		k.roster.Deleted(claims, !failed)
		k.hurry()
	})
}

// lastReader returns the last stage that reads this one, or else the stage itself.
func (b *book) lastReader(stage int32) int32 {
	last := stage
	for i, st := range b.Spec.Stages {
		if slices.Contains(st.Reads, stage) {
			last = int32(i)
		}
	}
	return last
}

// isSpent reports whether the stage's readers have all won, and theirs too.
func (b *book) isSpent(stage int32) bool { return b.allWon(b.lastReader(b.lastReader(stage)) + 1) }

// sweeping reports whether the job is past its first step, has lost nothing, and has yet to commit.
func (b *book) sweeping() bool {
	for i, st := range b.Spec.Stages {
		if won, whole := b.won(int32(i)); !whole {
			return b.running() && !won && st.Step > 0
		}
	}
	return false
}

// toldOfSpent demands that a reply names only spent files, and names some for as long as any is left to this worker.
func (c *checker) toldOfSpent(t *term, request *model.SyncRequest, reply *model.SyncResponse) {
	if t.deposed() {
		return
	}
	id := request.Worker.Id
	for _, spent := range reply.Unneeded {
		b, file := c.books[spent.Job], c.runs[spent.Attempt]
		require(b.isSpent(spent.Stage), "%s tells %s to delete %v, which is still needed", t.name, id, file)
		require(spent.Revision == b.Revision, "%s names %v by a revision whose spec no worker can get", t.name, file)
		if file.sweeper == id {
			c.w.reached["spent file named again"]++
		}
		if file.Revision != b.Revision {
			c.w.reached["kept file spent"]++
		}
		file.sweeper = id
	}
	for _, job := range request.Jobs {
		b := c.books[job]
		if t.behind() || !b.sweeping() || slices.ContainsFunc(reply.Unneeded, func(spent *model.Claim) bool { return spent.Job == job }) {
			continue
		}
		for stage, tasks := range b.tasks {
			for i := 0; i < len(tasks) && b.isSpent(int32(stage)); i++ {
				file := c.runs[tasks[i].winner.Claim.Attempt]
				inReach := !file.onWorker() || file.worker.disk == c.lives[id].disk
				leftToAnother := file.sweeper != id && c.members[file.sweeper] != nil
				require(file.deleted || !inReach || leftToAnother, "%s does not tell %s to delete %v", t.name, id, file)
			}
		}
	}
}
