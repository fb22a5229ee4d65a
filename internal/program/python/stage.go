package python

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

// A stage is the Python side of one attempt.
type stage struct {
	program *Program
	attempt *task.Attempt
	nodes   *model.PythonStage
	out     *task.Output

	// whole is the one run of all the task's records, so that a batch may span pieces. With --max-bad-records, sifter
	// makes a run of each chunk instead.
	whole  *run
	sifter *sifter
	// spare holds frames for reuse.
	spare []*frame
	// copies is the directory of the files that must outlast their pieces, or "".
	copies string
}

func (s *stage) work(a *task.Attempt) (task.Work, error) {
	s.attempt = a
	step := a.Step().Python
	s.nodes = step.GetMap()
	if a.Stage().Kind == model.Stage_KIND_REDUCE {
		s.nodes = step.GetReduce()
	}
	if len(s.nodes.GetNodes()) == 0 {
		return task.Work{Map: copyPiece}, nil
	}
	return task.Work{
		Setup:  func(out *task.Output) error { return report(s.setUp(out)) },
		Map:    func(in *task.Piece, _ *task.Output) error { return report(s.mapPiece(in)) },
		Reduce: func(in *task.Groups, _ *task.Output) error { return report(s.reduce(in)) },
		Flush:  func(*task.Output) error { return report(s.finish()) },
	}, nil
}

// copyPiece is the map of a step whose functions are all in its reduce.
func copyPiece(in *task.Piece, out *task.Output) error {
	if in.HasRows() {
		return in.CopyRows(out)
	}
	return eachRecord(in, func(r row.Row, _ task.Place) error {
		return out.EmitRow(row.Row{Columns: lineColumns, Values: r.Values[len(r.Values)-1:]})
	})
}

func (s *stage) setUp(out *task.Output) error {
	s.out = out
	r, err := s.begin(s.attempt.RunName(), s.attempt.StallTimeout())
	if err != nil {
		return err
	}
	if !s.attempt.SetsAside() {
		s.whole = r
		return nil
	}
	defer r.close()
	s.sifter = &sifter{stage: s, batch: r.batch}
	return r.end()
}

func (s *stage) mapPiece(in *task.Piece) error {
	if s.sifter == nil {
		if err := s.eachRecord(in, s.whole.batch, s.whole.add); err != nil {
			return err
		}
		return s.whole.sync()
	}
	s.sifter.current = in
	defer func() { s.sifter.current = nil }()
	if err := s.eachRecord(in, s.sifter.batch, s.sifter.add); err != nil || s.sifter.batch > 0 {
		return err
	}
	return s.sifter.flush()
}

// eachRecord keeps the copy of a remote file until the task ends, if the file may wait in a batch.
func (s *stage) eachRecord(in *task.Piece, batch int, use func(row.Row, task.Place) error) error {
	if batch == 0 || !in.HasPaths() {
		return eachRecord(in, use)
	}
	return eachRecord(in, func(file row.Row, place task.Place) error {
		if path := string(file.Values[0].Bytes()); path != in.Path {
			kept, err := s.keep(path)
			if err != nil {
				return model.AsProblem(fmt.Errorf("cannot keep the local copy of %s: %w", in.Path, err), model.Problem_CLASS_UNFIT)
			}
			file.Values[0] = pickle.Line([]byte(kept))
		}
		return use(file, place)
	})
}

func (s *stage) keep(path string) (kept string, err error) {
	if s.copies == "" {
		if s.copies, err = os.MkdirTemp(s.attempt.Task().Scratch, "files-"); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(s.copies, "")
	if err != nil {
		return "", err
	}
	kept = filepath.Join(dir, filepath.Base(path))
	return kept, os.Link(path, kept)
}

func (s *stage) reduce(in *task.Groups) error {
	// The engine would add the key that it is at, which is ahead of Python's.
	var failure error
	err := s.attempt.EachRowKey(in, s.out, func(key row.Row) error {
		failure = s.whole.addGroup(key, in)
		return failure
	})
	return cmp.Or(failure, err)
}

func (s *stage) finish() error {
	if s.sifter != nil {
		return s.sifter.flush()
	}
	return s.whole.end()
}

func (s *stage) close() {
	if s.whole != nil {
		s.whole.close()
	}
	if s.copies != "" {
		_ = os.RemoveAll(s.copies) // What stays goes with the scratch directory.
	}
}
