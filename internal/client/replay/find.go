package replay

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Finding is the result of Find.
type Finding struct {
	Verdict culprit.Verdict
	// Records is how many the task has. Its code ran Runs times, and Failures of those failed.
	Records        int64
	Runs, Failures int
	// Range, with its First and Last records, is set if the verdict is Found or Several.
	Range       *model.RecordRange
	First, Last *model.RecordSummary
	// Failure is the last run that failed, on Range if that is set.
	Failure *model.Outcome
}

// Find narrows the task's failure down, in a number of runs that grows with the logarithm of its records.
// It calls began once it knows that there is something to search for.
func (t *Task) Find(ctx context.Context, began func(records int64)) (*Finding, error) {
	all, err := t.summarize(ctx, nil)
	if err != nil {
		return nil, err
	}
	f := &Finding{Verdict: culprit.Passes, Records: all.Records}
	// If wanted is set, only failures with that signature count.
	var wanted string
	fails := func(records *model.RecordRange) bool {
		var outcome *model.Outcome
		if err == nil { // After an error nothing more is run, and so the search ends quickly.
			outcome, err = t.run(ctx, &model.Replay{Records: records}, io.Discard, io.Discard)
			f.Runs++
		}
		if outcome.GetProblem() == nil || wanted != "" && failureSignature(outcome) != wanted {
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
		// Code may fail on empty input for another reason, such as a division by its count of lines.
		wanted = failureSignature(whole)
		if wanted == failureSignature(f.Failure) {
			f.Verdict = culprit.NoInput
			return f, err
		}
		f.Failure = whole
	}
	began(f.Records)
	verdict, from, to := culprit.Narrow(f.Records, func(from, to int64) bool { return fails(&model.RecordRange{From: from, To: to}) })
	f.Verdict = verdict
	if err != nil || verdict == culprit.Flaky {
		return f, err
	}
	f.Range = &model.RecordRange{From: from, To: to}
	f.Last, err = t.locate(ctx, to-1)
	f.First = f.Last
	if err == nil && verdict == culprit.Several {
		f.First, err = t.locate(ctx, from)
	}
	return f, err
}

var numbers = regexp.MustCompile(`[0-9]+`)

// failureSignature is the same for two runs that fail in the same way, even if their messages have other line numbers or times.
func failureSignature(o *model.Outcome) string {
	stderr := strings.TrimSpace(o.Stderr)
	last := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	return o.Problem.Command + "\n" + o.Problem.Message + "\n" + numbers.ReplaceAllString(last, "")
}

// minSearchStallTimeout is the shortest stall that a search takes for a failure, unless the job's own is shorter.
const minSearchStallTimeout = 10 * time.Second

// SearchStallTimeout is a short stall time-out for Find, which may have to wait for it many times.
// It is at least twice as long as any attempt in the job that ran to its end, or failed, without stalling.
// The job's own time-out is the upper limit.
func (t *Task) SearchStallTimeout() time.Duration {
	timeout := minSearchStallTimeout
	for _, o := range t.earlier {
		if o.Problem == nil || o.TaskFailed() && !o.Problem.Stalled {
			timeout = max(timeout, (2 * time.Duration(o.EndedAt-o.StartedAt)).Round(time.Second))
		}
	}
	if own := time.Duration(t.spec.Policy.GetStallTimeout()); own > 0 {
		return min(own, timeout)
	}
	return timeout
}

// summarize counts the given records, or all of them if that is nil.
func (t *Task) summarize(ctx context.Context, records *model.RecordRange) (*model.RecordSummary, error) {
	var encoded bytes.Buffer
	if err := t.read(ctx, &model.Replay{Shows: model.Replay_SHOWS_SUMMARY, Records: records}, &encoded); err != nil {
		return nil, err
	}
	summary := new(model.RecordSummary)
	return summary, proto.Unmarshal(encoded.Bytes(), summary)
}

// ReadsEarlierStep reports whether the task maps what a task of an earlier step wrote.
func (t *Task) ReadsEarlierStep() bool {
	return t.stage.Kind != model.Stage_KIND_REDUCE && !t.spec.TaskReadsInput(t.claim.Stage, t.claim.Task)
}

// locate describes one record. A line of an earlier step is numbered within all that its task wrote.
func (t *Task) locate(ctx context.Context, record int64) (*model.RecordSummary, error) {
	found, err := t.summarize(ctx, &model.RecordRange{From: record, To: record + 1})
	if err != nil || !t.ReadsEarlierStep() {
		return found, err
	}
	// A replay of that task prints each row as a line.
	found.Line += found.Row
	found.Row = 0
	if t.stage.Kind == model.Stage_KIND_SAMPLE {
		found.Line = 0 // Only its index among the sampled lines is known.
		return found, nil
	}
	source, _ := t.spec.DataOf(t.claim.Stage, t.claim.Task)
	found.File = t.spec.TaskName(source.Stage, source.From)
	if source.Partition == model.AllPieces {
		return found, nil
	}
	// The tasks just before this one read the earlier partitions of the same output, so their lines come first.
	neighbour := *t
	for back := range source.Partition {
		neighbour.claim = proto.CloneOf(t.claim)
		neighbour.claim.Task -= back + 1
		piece, err := neighbour.summarize(ctx, nil)
		if err != nil {
			return nil, err
		}
		found.Line += piece.Records
	}
	return found, nil
}
