//go:build linux

package chaos

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// judge audits the stopped cluster's history, and holds the jobs and the faults up against it.
func (r *run) judge() {
	var original, replaced []string
	for _, n := range r.coordinators {
		if n.replaced {
			replaced = append(replaced, n.dir)
		} else {
			original = append(original, n.dir)
		}
	}
	h, err := readHistory(original, replaced)
	r.must(err)
	r.s.Write("logs/history", h.String())
	a := auditHistory(h)
	for _, finding := range append(a.findings, a.findRestarts(r.tasks.ran, r.silences())...) {
		r.t.Error(finding)
	}
	r.seen = a.seen
	r.seen.pythonReruns = r.tasks.pythonReruns()
	for _, j := range r.jobs {
		r.checkStored(j, a)
	}
	if uploads := r.bucket.Uploads(""); len(uploads) > 0 {
		r.t.Errorf("the uploads %q are left unfinished", uploads)
	}
	r.checkBlame(a)
	for _, b := range r.blows {
		b.struck = b.proof.holds(b, a)
	}
	if r.struck() < leastStruck {
		r.t.Errorf("only %d of %d faults struck work in flight; a run needs %d to prove anything", r.struck(), len(r.blows), leastStruck)
	}
}

func (r *run) struck() (n int) {
	for _, b := range r.blows {
		if b.struck {
			n++
		}
	}
	return n
}

// checkStored looks at the output again, now that every straggler has had its chance to spoil it.
func (r *run) checkStored(j *expectedJob, a *audit) {
	var stored []*model.Job
	for _, record := range a.state.jobs {
		if record.Spec.Output == j.place.locate(j.output) {
			stored = append(stored, record)
		}
	}
	if j.incremental {
		r.checkRounds(j, stored, a)
		return
	}
	// Only with --overwrite may the same command make a second job, and only once the first has succeeded.
	if len(stored) == 0 || len(stored) > 1 && !j.replaces {
		r.t.Fatalf("the store has %d jobs for %s", len(stored), j.output)
	}
	for _, record := range stored {
		if record.State != model.State_STATE_SUCCEEDED {
			r.t.Fatalf("job %s of %s is left %s", record.Id, j.output, record.State.Label())
		}
		r.checkFinished(j, record.Summary.Counters)
	}
	if j.withFiles {
		r.compareWithCleanRun(j)
	}
}

// checkBlame wants no attempt blamed for a fault that is not its own, and no job failed unless the design says so.
func (r *run) checkBlame(audit *audit) {
	for name, a := range audit.attempts {
		switch problem := a.outcome.GetProblem(); problem.GetClass() {
		case model.Problem_CLASS_FAILED:
			// A command that writes files of its own fails when its worker's disk is full.
			if strings.Contains(a.outcome.Stderr, theBug) || strings.Contains(strings.ToLower(a.outcome.Stderr), noSpace) ||
				slices.ContainsFunc(r.blows, func(b *blow) bool { return b.failsAttempts && b.met(a.outcome) }) {
				continue
			}
			fallthrough
		case model.Problem_CLASS_PERMANENT:
			r.t.Errorf("attempt %s on %s is blamed for what no fault explains: %v\n%s", name, a.outcome.WorkerName, problem, a.outcome.Stderr)
		}
	}
	for _, record := range audit.failedJobs {
		problem := record.Summary.Cause.GetProblem()
		outOfAttempts := problem.GetClass() == model.Problem_CLASS_FAILED && record.Summary.CauseCount >= record.Spec.Policy.MaxAttempts
		noRoom := problem.GetClass() == model.Problem_CLASS_UNFIT && strings.Contains(problem.Message, noSpace)
		if !outOfAttempts && !noRoom {
			r.t.Errorf("job %s of %s failed: %v", record.Id, record.Spec.Output, problem)
		}
	}
}
