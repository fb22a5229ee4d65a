package replay

import (
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Finding is the result of Find.
type Finding struct {
	Verdict Verdict
	// Records is how many the task has. Its code ran Runs times, and Failures of those failed.
	Records        int64
	Runs, Failures int
	// Window, with its First and Last records, is set if the verdict is Found or Several.
	Window      *model.RecordRange
	First, Last *model.RecordSummary
	// Failure is the last run that failed, on the window if there is one.
	Failure *model.Outcome
}

// Find narrows the task's failure down, in a number of runs that grows with the logarithm of its records.
// It calls began once it knows that there is something to search for.
func (t *Task) Find(ctx context.Context, began func(records int64)) (*Finding, error) {
	all, err := t.survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	f := &Finding{Verdict: Passes, Records: all.Records}
	// only, if set, is the one failure that counts.
	var only string
	fails := func(window *model.RecordRange) bool {
		var outcome *model.Outcome
		if err == nil { // After an error the search runs out at no cost.
			outcome, err = t.run(ctx, &model.Replay{Records: window}, io.Discard, io.Discard)
			f.Runs++
		}
		if outcome.GetProblem() == nil || only != "" && likeness(outcome) != only {
			return false
		}
		f.Failure = outcome
		f.Failures++
		return true
	}
	if !fails(nil) {
		return f, err
	}
	whole := f.Failure
	if f.Records == 0 || fails(&model.RecordRange{}) {
		// Code that divides by its count of lines fails on none, and may have another fault too.
		only = likeness(whole)
		if only == likeness(f.Failure) {
			f.Verdict = NoInput
			return f, err
		}
		f.Failure = whole
	}
	began(f.Records)
	verdict, from, to := search{func(from, to int64) bool { return fails(&model.RecordRange{From: from, To: to}) }}.among(f.Records)
	f.Verdict = verdict
	if err != nil || verdict == Unsteady {
		return f, err
	}
	f.Window = &model.RecordRange{From: from, To: to}
	f.Last, err = t.locate(ctx, to-1)
	f.First = f.Last
	if err == nil && verdict == Several {
		f.First, err = t.locate(ctx, from)
	}
	return f, err
}

var numbers = regexp.MustCompile(`[0-9]+`)

// likeness is the same for two runs that fail in the same way, though at another line's number or time.
func likeness(o *model.Outcome) string {
	stderr := strings.TrimSpace(o.Stderr)
	last := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	return o.Problem.Command + "\n" + o.Problem.Message + "\n" + numbers.ReplaceAllString(last, "")
}

// leastPatience is the shortest stall that a search takes for a failure, unless the job's own is shorter.
const leastPatience = 10 * time.Second

// Patience is a stall time-out for Find, which may have to wait for it many times. It is well above any silence that
// the task has shown without stalling.
func (t *Task) Patience() time.Duration {
	patience := leastPatience
	for _, o := range t.earlier {
		if o.Problem == nil || failed(o) && !o.Problem.Stalled {
			patience = max(patience, (2 * time.Duration(o.EndedAt-o.StartedAt)).Round(time.Second))
		}
	}
	if own := time.Duration(t.spec.Policy.GetStallTimeout()); own > 0 {
		return min(own, patience)
	}
	return patience
}
