package host

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Describe is never asked, since the lab's job has no planner.
func (*app) Describe(*model.Step) (*model.Description, error) { return nil, errors.ErrUnsupported }

// Run computes an attempt in mrworker's child.
func (a *app) Run(ctx context.Context, assigned *model.Task, host child.Host) (*model.Result, error) {
	work := task.Work{
		Map: func(in *task.Piece, out *task.Output) error {
			// Not the piece's lines, which would be decompressed and lose their carriage returns.
			file, _, err := host.Open(&model.Open{What: model.Open_WHAT_FILE})
			if err != nil {
				return err
			}
			defer file.Close()
			contents, err := io.ReadAll(file)
			if err == nil {
				a.mapFile(in.Path, contents, func(key, value string) { out.Emit([]byte(key), []byte(value)) })
			}
			return err
		},
		Reduce: func(in *task.Groups, out *task.Output) error {
			return in.Each(out, func(key []byte, values iter.Seq[[]byte]) error {
				var all []string
				for value := range values {
					all = append(all, string(value))
				}
				out.Emit([]byte(a.line(string(key), all)), nil)
				return nil
			})
		},
	}
	return task.Run(ctx, assigned, host, func(*task.Attempt) (task.Work, error) { return work, nil })
}
