package replay

import (
	"bytes"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// survey counts the records of a window, or of all the input.
func (t *Task) survey(ctx context.Context, window *model.RecordRange) (*model.RecordSummary, error) {
	var encoded bytes.Buffer
	if err := t.read(ctx, &model.Replay{Shows: model.Replay_SHOWS_SUMMARY, Records: window}, &encoded); err != nil {
		return nil, err
	}
	survey := new(model.RecordSummary)
	return survey, proto.Unmarshal(encoded.Bytes(), survey)
}

// ReadsEarlierStep reports whether the task maps what a task of the step before wrote.
func (t *Task) ReadsEarlierStep() bool {
	return t.stage.Kind != model.Stage_KIND_REDUCE && !t.stage.ReadsInput()
}

// locate describes one record. A line of an earlier step is numbered within all that its task wrote.
func (t *Task) locate(ctx context.Context, record int64) (*model.RecordSummary, error) {
	found, err := t.survey(ctx, &model.RecordRange{From: record, To: record + 1})
	if err != nil || !t.ReadsEarlierStep() {
		return found, err
	}
	if t.stage.Kind == model.Stage_KIND_SAMPLE {
		found.Line = 0 // Only its place among the sampled lines is known.
		return found, nil
	}
	feeds := t.spec.InputsOf(t.claim.Stage, t.claim.Task)
	feed := feeds[len(feeds)-1]
	found.File = t.spec.TaskName(feed.Stage, feed.From)
	// The tasks just before this one have the pieces before its own.
	neighbour := *t
	for back := range feed.Partition {
		neighbour.claim = proto.CloneOf(t.claim)
		neighbour.claim.Task -= back + 1
		piece, err := neighbour.survey(ctx, nil)
		if err != nil {
			return nil, err
		}
		found.Line += piece.Records
	}
	return found, nil
}
