package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A deed is what one change does to a job, as read from its writes.
type deed struct {
	*book
	// record is the job's new one, and winner the task's, if any.
	record *model.Job
	winner *model.Outcome
	// failures and lost are the other outcomes that it writes.
	failures, lost []*model.Outcome
	// voids says that the winner replaces one with another digest.
	voids bool
	// fix is set if the record has a new spec.
	fix *fix
	model.Change
}

func (d *deed) wholeJob() bool { return d.record != nil || len(d.lost) > 0 || d.voids }

// stored judges each change of a batch by the state before the batch, and then by what it leaves.
func (c *checker) stored(fence int64, changes []model.Change, applied []bool) {
	require(fence == c.w.fence, "promise 3: leader@%d writes after leader@%d has taken over", fence, c.w.fence)
	var deeds []*deed
	for i, change := range changes {
		if applied[i] {
			deeds = append(deeds, c.read(change))
		}
	}
	for _, d := range deeds {
		shared := slices.ContainsFunc(deeds, func(other *deed) bool { return other != d && other.book == d.book })
		require(!d.wholeJob() || !shared, "%s decides for a whole job, and shares its batch with another change of it", d.Verb)
		c.mayWrite(d)
	}
	for _, d := range deeds {
		c.remove(d)
		c.put(d, fence)
		c.leaves(d)
	}
}

func (c *checker) read(change model.Change) *deed {
	d := &deed{Change: change}
	for _, span := range change.Clear {
		d.book = c.books[span.Job]
	}
	for _, key := range change.Delete {
		d.book = c.books[key.ID]
	}
	for _, record := range change.Put {
		switch v := record.Value.(type) {
		case *model.Job:
			d.book, d.record = c.books[v.Id], v
		case *model.Claim:
			d.book = c.books[v.Job]
		case *model.Outcome:
			d.book = c.books[v.Claim.Job]
			switch {
			case record.Table == model.Failures:
				d.failures = append(d.failures, v)
			case v.Lost:
				d.lost = append(d.lost, v)
			default:
				old := d.task(v.Claim.TaskID()).winner
				d.winner, d.voids = v, old != nil && old.Result.Digest != v.Result.GetDigest()
			}
		}
	}
	if d.book == nil && d.record != nil {
		d.book = &book{specs: map[int32]*model.Spec{}, struck: map[string]bool{}}
		for _, st := range d.record.Spec.Stages {
			d.tasks = append(d.tasks, make([]task, st.Tasks))
		}
	}
	return d
}

// remove carries out a change's deletions, each of which needs a reason.
func (c *checker) remove(d *deed) {
	for _, key := range d.Delete {
		if key.Table == model.Jobs {
			require(d.Purged && !d.running(), "promise 4: %s is deleted before its time", key.ID)
			d.collected = true
			c.w.note("collected", key.ID)
			continue
		}
		for _, held := range d.task(key.TaskID).claims {
			if held != nil && model.ClaimKey(held.Job, held.TaskID(), held.Copy) == key {
				names := func(o *model.Outcome) bool { return o != nil && o.Claim.Attempt == held.Attempt }
				require(names(d.winner) || slices.ContainsFunc(d.failures, names), "promise 5: %s loses its claim for no reason", held.Attempt)
				c.release(held)
			}
		}
	}
	for _, span := range d.Clear {
		for stage := span.From.Stage; stage < span.To.Stage; stage++ {
			c.clear(d, span.Table, stage)
		}
	}
}

func (c *checker) clear(d *deed, table model.Table, stage int32) {
	voided := d.voids && stage > d.winner.Claim.Stage
	if table != model.Claims {
		d.spent = d.spent || d.State == model.State_STATE_SUCCEEDED
		require(d.Purged || d.spent || voided && table == model.Done || d.fix != nil && stage >= d.fix.changed,
			"%s of %s are deleted for no reason", table, d.Id)
	} else {
		ends := d.record != nil && d.record.State != model.State_STATE_RUNNING
		require(voided || ends || d.record.GetSealed() && stage < d.commit(), "promise 5: claims of %s are deleted for no reason", d.Id)
	}
	for i := range d.tasks[stage] {
		t := &d.tasks[stage][i]
		if table == model.Done && t.winner != nil {
			t.winner = nil
			if voided && stage > d.winner.Claim.Stage+1 {
				c.w.reached["void of a later step"]++
			}
		}
		for _, held := range t.claims {
			if table == model.Claims && held != nil {
				c.release(held)
				if voided {
					c.w.reached["void of a claim"]++
				} else if d.record.State == model.State_STATE_RUNNING {
					c.w.reached["seal over a claim"]++
				}
			}
		}
	}
}

func (c *checker) release(held *claim) {
	held.held = false
	c.books[held.Job].task(held.TaskID()).claims[held.Copy] = nil
	m := c.members[held.Worker]
	m.claims = slices.DeleteFunc(m.claims, func(other *claim) bool { return other == held })
}

func (c *checker) departed(id string) {
	for _, held := range slices.Clone(c.members[id].claims) {
		held.orphaned = true
		c.release(held)
	}
	delete(c.members, id)
}

func (c *checker) put(d *deed, fence int64) {
	for _, record := range d.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			c.members[v.Id] = &member{Worker: v}
		case *model.Job:
			d.Job, c.books[v.Id], d.specs[v.Revision] = v, d.book, v.Spec
			if d.fix != nil {
				c.fixed(d)
			}
		case *model.Claim:
			require(record.Lease == c.members[v.Worker].Lease, "%s is not on its worker's lease", v.Attempt)
			held := &claim{Claim: v, fence: fence, held: true}
			c.claims[v.Attempt], d.task(v.TaskID()).claims[v.Copy] = held, held
			c.members[v.Worker].claims = append(c.members[v.Worker].claims, held)
		case *model.Outcome:
			if record.Table == model.Done {
				d.task(v.Claim.TaskID()).winner, c.claims[v.Claim.Attempt].won = v, true
			}
		}
	}
}

// leaves checks the state after a change.
func (c *checker) leaves(d *deed) {
	if d.book == nil {
		return
	}
	d.writes++
	for stage, tasks := range d.tasks {
		voided := d.voids && int32(stage) > d.winner.Claim.Stage
		for _, t := range tasks {
			switch claimed := t.claims != [2]*claim{}; {
			case voided && (claimed || t.winner != nil):
				require(false, "promise 6: stage %d of %s outlives a change in what it was made from", stage, d.Id)
			case !claimed:
			case !d.running(), d.Sealed && int32(stage) < d.commit():
				require(false, "stage %d of %s has a claim, though the job has ended or is sealed", stage, d.Id)
			case !d.Sealed && int32(stage) >= d.commit():
				require(false, "%s commits without a seal", d.Id)
			case t.winner != nil && !t.winner.Lost:
				require(false, "promise 1: %s has won, and its task is still claimed", t.winner.Claim.Attempt)
			}
		}
	}
}
