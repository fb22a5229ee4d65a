package task_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
)

// distinct emits each line once, in total order. Its map calls during, if set, for each block.
type distinct struct {
	during func(*task.Attempt)
	// wrap, if set, stands between each task and its host.
	wrap func(*model.Task, child.Host) child.Host
}

func (distinct) Describe(*model.Step) (*model.Description, error) {
	return &model.Description{Steps: []*model.StepShape{{TotalOrder: true}}}, nil
}

func (d distinct) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	if d.wrap != nil {
		host = d.wrap(t, host)
	}
	return task.Run(ctx, t, host, func(a *task.Attempt) (task.Work, error) {
		return task.Work{
			Map: func(in *task.Piece, out *task.Output) error {
				return in.Blocks(func(block []byte) error {
					if d.during != nil {
						d.during(a)
					}
					return out.EmitLines(block)
				})
			},
			Reduce: func(in *task.Groups, out *task.Output) error {
				return in.Each(out, func(key []byte, _ iter.Seq[[]byte]) error {
					out.Emit(key, nil)
					return nil
				})
			},
		}, nil
	})
}

// run runs two map and two reduce tasks, and gives the named task a host of the test's choosing.
func run(t *testing.T, program distinct, name string, wrap func(child.Host) child.Host) ([][]inmemory.Output, error) {
	program.wrap = func(t *model.Task, host child.Host) child.Host {
		if t.Spec.TaskName(t.Claim.Stage, t.Claim.Task) == name {
			return wrap(host)
		}
		return host
	}
	return programtest.Config{
		Program: program, Step: &model.Step{Reducers: 2}, Directory: t.TempDir(),
		Input: map[string]string{"in": "a\nb\nc\nd\nd\nc\nb\na\n"}, SplitSize: 8,
	}.Run(t.Context())
}

func TestResultDescribesThePart(t *testing.T) {
	stages, err := run(t, distinct{}, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	mapped, part := stages[1][1].Result.Stats, stages[2][1]
	if mapped.BytesIn != 8 || mapped.RecordsIn != 4 || mapped.RecordsOut != 4 {
		t.Errorf("the map's statistics are %v", mapped)
	}
	r := part.Result
	if string(part.Data) != "c\nd\n" || r.Size != 4 || r.Digest != xxh3.Hash(part.Data) || r.Stats.RecordsIn != 4 || r.Stats.RecordsOut != 2 {
		t.Errorf("got %q with %v", part.Data, r)
	}
}

// damaging changes one of the inputs that a task opens.
type damaging struct {
	child.Host
	what   model.Open_What
	index  int32
	damage func([]byte) []byte
}

func (d damaging) Open(request *model.Open) (io.ReadCloser, int64, error) {
	r, length, err := d.Host.Open(request)
	if err != nil || request.What != d.what || request.Index != d.index {
		return r, length, err
	}
	data, err := io.ReadAll(r)
	return io.NopCloser(bytes.NewReader(d.damage(data))), length, err
}

func TestDamagedInputNamesTheTaskThatWroteIt(t *testing.T) {
	flip := func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	}
	cut := func(data []byte) []byte { return data[:len(data)-1] }
	for _, damage := range []func([]byte) []byte{flip, cut} {
		for name, d := range map[string]damaging{
			"reduce/0": {what: model.Open_WHAT_SEGMENT, index: 1, damage: damage},
			"map/1":    {what: model.Open_WHAT_BOUNDS, damage: damage},
		} {
			_, err := run(t, distinct{}, name, func(host child.Host) child.Host {
				d.Host = host
				return d
			})
			if p, _ := errors.AsType[*model.Problem](err); p.GetClass() != model.Problem_CLASS_INPUT_LOST || p.LostSource.GetTask() != d.index {
				t.Errorf("%s: got %v, %v from %v", name, err, p.GetClass(), p.GetLostSource())
			}
		}
	}
}

type fullDisk struct{ child.Host }

func (f fullDisk) Create(bool) (io.WriteCloser, error) { return f, nil }
func (fullDisk) Write([]byte) (int, error)             { return 0, syscall.ENOSPC }
func (fullDisk) Close() error                          { return nil }

func TestAFullDiskIsNotTheUsersFailure(t *testing.T) {
	for _, name := range []string{"sample/0", "map/1", "reduce/1"} {
		_, err := run(t, distinct{}, name, func(host child.Host) child.Host { return fullDisk{host} })
		p, _ := errors.AsType[*model.Problem](err)
		if p.GetClass() != model.Problem_CLASS_UNFIT || !strings.Contains(p.Message, name+" under memory: no space") {
			t.Errorf("%s: got %v, %v", name, err, p.GetClass())
		}
	}
}

func TestAScratchDirectoryThatFailsIsNotTheUsersFailure(t *testing.T) {
	var lines strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&lines, "a line that must spill", i)
	}
	wrap := func(task *model.Task, host child.Host) child.Host {
		task.Scratch, task.Spec.Memory = filepath.Join(t.TempDir(), "missing"), 1<<20
		return host
	}
	_, err := programtest.Config{
		Program: distinct{wrap: wrap}, Step: &model.Step{Reducers: 1}, Directory: t.TempDir(),
		Input: map[string]string{"in": lines.String()},
	}.Run(t.Context())
	if p, _ := errors.AsType[*model.Problem](err); p.GetClass() != model.Problem_CLASS_UNFIT || !strings.Contains(p.Message, "missing") {
		t.Errorf("got %v, %v", err, p.GetClass())
	}
}

type listening struct {
	child.Host
	reports chan *model.Progress
}

func (l listening) Report(p *model.Progress) {
	select {
	case l.reports <- p:
	default:
	}
}

func TestProgressIsReportedWhileUserCodeRuns(t *testing.T) {
	reports := make(chan *model.Progress, 100)
	var got *model.Progress
	program := distinct{during: func(a *task.Attempt) {
		a.Status("busy")
		for a.Name() == "map/0" && got.GetStatus() != "busy" {
			got = <-reports
		}
	}}
	_, err := run(t, program, "map/0", func(host child.Host) child.Host { return listening{host, reports} })
	if err != nil || got.GetBytesIn() != 8 || got.GetBytesTotal() != 8 {
		t.Errorf("got %v, %v", got, err)
	}
}
