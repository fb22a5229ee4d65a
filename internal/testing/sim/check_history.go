package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A storedChange is what one change does to a job, as read from its writes.
type storedChange struct {
	*jobHistory
	// record is the job's new record and winner is the task's new winner, if the change writes them.
	record *model.Job
	winner *model.Outcome
	// failures and lost are the other outcomes that it writes.
	failures, lost []*model.Outcome
	// invalidates says that the winner replaces one with another digest.
	invalidates bool
	// next is set if the record has a new spec.
	next *nextRevision
	model.Change
}

func (d *storedChange) wholeJob() bool { return d.record != nil || len(d.lost) > 0 || d.invalidates }

// stored judges each change of a batch by the state before the batch, and then by what it leaves.
func (c *checker) stored(fence int64, changes []model.Change, applied []bool) {
	require(fence == c.w.fence, "promise 3: leader@%d writes after leader@%d has taken over", fence, c.w.fence)
	var deeds []*storedChange
	for i, change := range changes {
		if applied[i] {
			deeds = append(deeds, c.read(change))
		}
	}
	for _, d := range deeds {
		shared := slices.ContainsFunc(deeds, func(other *storedChange) bool { return other != d && other.jobHistory == d.jobHistory })
		require(!d.wholeJob() || !shared, "%s decides for a whole job, and shares its batch with another change of it", d.Verb)
		c.mayWrite(d)
	}
	for _, d := range deeds {
		c.remove(d)
		c.put(d, fence)
		c.checkResultingState(d)
	}
	for _, d := range deeds {
		for _, record := range d.Put {
			if v, ok := record.Value.(*model.Claim); ok {
				c.checkClaimsFit(c.members[v.Worker])
			}
		}
	}
}

func (c *checker) read(change model.Change) *storedChange {
	d := &storedChange{Change: change}
	for _, span := range change.Clear {
		d.jobHistory = c.jobs[span.Job]
	}
	for _, key := range change.Delete {
		d.jobHistory = c.jobs[key.ID]
	}
	for _, record := range change.Put {
		switch v := record.Value.(type) {
		case *model.Job:
			d.jobHistory = c.jobs[v.Id]
			d.record = v
		case *model.Claim:
			d.jobHistory = c.jobs[v.Job]
		case *model.Outcome:
			d.jobHistory = c.jobs[v.Claim.Job]
			switch {
			case record.Table == model.Failures:
				d.failures = append(d.failures, v)
			case v.Lost:
				d.lost = append(d.lost, v)
			default:
				old := d.task(v.Claim.TaskID()).winner
				d.winner = v
				d.invalidates = old != nil && old.Result.Digest != v.Result.GetDigest()
			}
		}
	}
	if d.jobHistory == nil && d.record != nil {
		d.jobHistory = &jobHistory{specs: map[int32]*model.Spec{}, failedOn: map[string]bool{}}
		for _, st := range d.record.Spec.Stages {
			d.tasks = append(d.tasks, make([]task, st.Tasks))
		}
	}
	return d
}

// remove carries out a change's deletions, each of which needs a reason.
func (c *checker) remove(d *storedChange) {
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
				require(names(d.winner) || slices.ContainsFunc(d.failures, names) || c.checkPassed(d, held),
					"promise 5: %s loses its claim for no reason", held.Attempt)
				gaveUp := func(o *model.Outcome) bool { return names(o) && o.Problem.IsHarmless() }
				c.release(held, !slices.ContainsFunc(d.failures, gaveUp))
			}
		}
	}
	for _, span := range d.Clear {
		for stage := span.From.Stage; stage < span.To.Stage; stage++ {
			c.clear(d, span.Table, stage)
		}
	}
}

func (c *checker) clear(d *storedChange, table model.Table, stage int32) {
	invalidated := d.invalidates && stage > d.winner.Claim.Stage
	if table != model.Claims {
		d.purging = d.purging || d.State == model.State_STATE_SUCCEEDED
		require(d.Purged || d.purging || invalidated && table == model.Done || d.next != nil && stage >= d.next.changed,
			"%s of %s are deleted for no reason", table, d.Id)
	} else {
		ends := d.record != nil && d.record.State != model.State_STATE_RUNNING
		require(invalidated || ends || d.record.GetSealed() && stage < d.commit(), "promise 5: claims of %s are deleted for no reason", d.Id)
	}
	for i := range d.tasks[stage] {
		t := &d.tasks[stage][i]
		if table == model.Done && t.winner != nil {
			d.invalidatedFiles = d.invalidatedFiles || invalidated && t.winner.Result.Files != nil
			t.winner = nil
			t.died = append(t.diedBeforeWin, t.died...)
			t.diedBeforeWin = nil
			if invalidated && stage > d.winner.Claim.Stage+1 {
				c.w.reached["later step invalidated"]++
			}
		}
		for _, held := range t.claims {
			if table == model.Claims && held != nil {
				c.release(held, false)
				if invalidated {
					c.w.reached["claim invalidated"]++
				} else if d.record.State == model.State_STATE_RUNNING {
					c.w.reached["seal over a claim"]++
				}
			}
		}
	}
}

// release forgets a claim. endsByReport says that the leader has certainly heard of the end of its attempt.
func (c *checker) release(held *claim, endsByReport bool) {
	held.held = false
	b := c.jobs[held.Job]
	b.task(held.TaskID()).claims[held.Copy] = nil
	b.mayAwaitConfirmation = b.mayAwaitConfirmation || !endsByReport
	m := c.members[held.Worker]
	m.claims = slices.DeleteFunc(m.claims, func(other *claim) bool { return other == held })
}

func (c *checker) departed(id string) {
	for _, held := range slices.Clone(c.members[id].claims) {
		held.orphaned = true
		c.release(held, false)
	}
	delete(c.members, id)
	c.fleetChanges++
}

func (c *checker) put(d *storedChange, fence int64) {
	for _, record := range d.Put {
		switch v := record.Value.(type) {
		case *model.Worker:
			c.members[v.Id] = &member{Worker: v}
			c.fleetChanges++
		case *model.Job:
			d.Job = v
			d.mayAwaitConfirmation = d.mayAwaitConfirmation || v.Revision > 1 || c.w.reached["new leader"] > 1
			c.jobs[v.Id] = d.jobHistory
			d.specs[v.Revision] = v.Spec
			if d.next != nil {
				c.specChanged(d)
			}
		case *model.Claim:
			require(record.Lease == c.members[v.Worker].Lease, "%s is not on its worker's lease", v.Attempt)
			held := &claim{Claim: v, fence: fence, held: true}
			c.claims[v.Attempt] = held
			d.task(v.TaskID()).claims[v.Copy] = held
			c.members[v.Worker].claims = append(c.members[v.Worker].claims, held)
		case *model.Outcome:
			if record.Table == model.Done {
				d.task(v.Claim.TaskID()).winner = v
				c.claims[v.Claim.Attempt].won = true
			}
		}
	}
}

// checkResultingState checks the state after a change.
func (c *checker) checkResultingState(d *storedChange) {
	if d.jobHistory == nil {
		return
	}
	d.writes++
	for stage, tasks := range d.tasks {
		invalidated := d.invalidates && int32(stage) > d.winner.Claim.Stage
		for _, t := range tasks {
			switch claimed := t.claims != [2]*claim{}; {
			case invalidated && (claimed || t.winner != nil):
				require(false, "promise 6: stage %d of %s outlives a change in what it was made from", stage, d.Id)
			case !claimed:
			case !d.running(), d.Sealed && int32(stage) < d.commit():
				require(false, "stage %d of %s has a claim, though the job has ended or is sealed", stage, d.Id)
			case int32(stage) >= d.commit() && d.Sealed == (t.claims[0] != nil && t.claims[0].Check):
				require(false, "%s commits without a seal, or is checked after it", d.Id)
			case t.winner != nil && !t.winner.Lost:
				require(false, "promise 1: %s has won, and its task is still claimed", t.winner.Claim.Attempt)
			}
		}
	}
}
