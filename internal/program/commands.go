package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/command"
)

// commands is the program of a step that has --mapper, --combiner, --reducer or --aggregate, or none of them.
type commands struct{}

// A stepCommand is one of a step's commands.
type stepCommand struct {
	role    string
	text    string
	command *command.Command // nil if the step has none for this role
}

// A parsedStep is a step whose commands and options have been checked.
type parsedStep struct {
	mapper, combiner, reducer stepCommand
	inputMappers              []*stepCommand
	aggregate                 fold.Op
	order                     task.Order
}

func parseStep(step *model.Step) (*parsedStep, error) {
	s := &parsedStep{
		mapper:   stepCommand{role: "mapper", text: step.Mapper},
		combiner: stepCommand{role: "combiner", text: step.Combiner},
		reducer:  stepCommand{role: "reducer", text: step.Reducer},
	}
	for _, text := range step.InputMappers {
		s.inputMappers = append(s.inputMappers, &stepCommand{role: "mapper", text: cmp.Or(text, step.Mapper)})
	}
	switch {
	case len(step.Params) > 0:
		return nil, errors.New("--param is for Go and built-in jobs: give a command its settings with --env")
	case step.Aggregate != "" && step.Combiner+step.Reducer != "":
		return nil, errors.New("--aggregate is a combiner and a reducer: leave out either it, or --combiner and --reducer")
	case len(step.OkExits) > 0 && step.Mapper+step.Combiner+step.Reducer == "" && len(step.InputMappers) == 0:
		return nil, errors.New("--ok-exit needs a --mapper, --combiner or --reducer")
	}
	var err error
	for _, f := range append([]*stepCommand{&s.mapper, &s.combiner, &s.reducer}, s.inputMappers...) {
		if f.text == "" {
			continue
		}
		f.command, err = command.New(f.text, step.OkExits)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", f.role, err)
		}
	}
	if s.aggregate, err = fold.Parse(step.Aggregate); err != nil {
		return nil, err
	}
	if step.Top > 0 && step.Key == "" {
		s.order, err = task.InOneGroup(step.ThenBy)
	} else {
		s.order, err = task.ByFields(step.Key, step.ThenBy, s.aggregate)
	}
	return s, err
}

func (commands) Describe(step *model.Step) (*model.Description, error) {
	if _, err := parseStep(step); err != nil {
		return nil, task.Permanent(err)
	}
	return &model.Description{
		Name:  cmp.Or(command.Name(step.Mapper, step.Reducer, step.Aggregate, step.Combiner), "lines"),
		Steps: []*model.StepShape{{TotalOrder: step.TotalOrder}},
	}, nil
}

func (commands) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	dirs := &workdirs{task: t}
	defer dirs.pool.Close()
	unread := map[string]int64{}
	result, err := task.Run(ctx, t, host, func(a *task.Attempt) (task.Work, error) {
		s, err := parseStep(a.Step())
		if err != nil {
			return task.Work{}, err
		}
		if err := dirs.findShipped(); err != nil {
			return task.Work{}, err
		}
		work := task.Work{
			Order:       s.order,
			Fold:        s.aggregate,
			Map:         s.mapFunc(a, dirs, unread),
			RunsCommand: func(mapper int32) bool { return s.mapperOf(mapper).command != nil },
			Combine:     s.combiner.groupsFunc(a, dirs),
			Reduce:      s.reducer.groupsFunc(a, dirs),
		}
		if s.aggregate != fold.None {
			work.Reduce = func(in *task.Groups, out *task.Output) error {
				reducer := fold.NewReducer(out.Emit, false)
				return in.Each(out, func(key []byte, values iter.Seq[[]byte]) error {
					return reducer.Reduce(s.aggregate, key, values)
				})
			}
		}
		return work, nil
	})
	if err != nil {
		return nil, err
	}
	result.LeftFiles = dirs.left
	for _, bytes := range unread {
		result.UnreadBytes += bytes
	}
	return result, nil
}

// mapperOf takes a model.File.Mapper.
func (s *parsedStep) mapperOf(mapper int32) *stepCommand {
	if mapper > 0 {
		return s.inputMappers[mapper-1]
	}
	return &s.mapper
}

// mapFunc notes in unread what the mapper has left of each piece. A search for bad records runs it many times on one, and
// the last run that succeeds counts.
func (s *parsedStep) mapFunc(a *task.Attempt, dirs *workdirs, unread map[string]int64) func(*task.Piece, *task.Output) error {
	return func(in *task.Piece, out *task.Output) error {
		f := s.mapperOf(in.Mapper)
		if f.command == nil {
			return copyPiece(a, in, out)
		}
		if a.Task().Spec.Reading.GetFilePaths() {
			return f.runOnFile(a, dirs, in, out)
		}
		var offered, read int64
		feed := func(stdin io.Writer) error {
			return in.Bytes(func(block []byte) error {
				offered += int64(len(block))
				// Read on after the command has stopped, or whether corrupt input is noticed would be a race.
				if _, err := stdin.Write(block); !errors.Is(err, command.ErrClosed) || in.CanStopEarly() {
					return err
				}
				return nil
			})
		}
		consumed := func(bytes int64) {
			read = bytes
			in.NoteConsumed(bytes)
		}
		name := in.RunName()
		if err := f.run(a, dirs, out, commandRun{name: name, env: inputEnv(in), feed: feed, consumed: consumed}); err != nil {
			return err
		}
		unread[name] = offered - read
		return nil
	}
}

func inputEnv(in *task.Piece) []string {
	return []string{"SHEAF_INPUT_FILE=" + model.SystemPath(in.Path)}
}

// copyPiece is the map of a step that has no mapper.
func copyPiece(a *task.Attempt, in *task.Piece, out *task.Output) error {
	if in.HasRows() {
		return in.CopyRows(out)
	}
	part := a.RawPart(out)
	if part == nil {
		return in.Blocks(out.EmitLines)
	}
	return in.Bytes(func(block []byte) error {
		_, err := part.Write(block)
		return err
	})
}

func (f stepCommand) groupsFunc(a *task.Attempt, dirs *workdirs) func(*task.Groups, *task.Output) error {
	if f.command == nil {
		return nil
	}
	return func(in *task.Groups, out *task.Output) error {
		return f.run(a, dirs, out, commandRun{name: a.NextGroupsRunName(), feed: in.WriteLines})
	}
}

// A commandRun is what differs between the runs of a command. Only name is needed.
type commandRun struct {
	name     string
	env      []string
	feed     func(stdin io.Writer) error
	consumed func(bytes int64)
	// args returns $1 and so on, given $SHEAF_OUTPUT_DIR.
	args func(outputDir string) ([]string, error)
}

// run runs the command once, emits what it prints, and keeps the files that it leaves for the output.
func (f stepCommand) run(a *task.Attempt, dirs *workdirs, out *task.Output, r commandRun) error {
	var jobEnv []string
	for _, name := range slices.Sorted(maps.Keys(a.Step().Env)) {
		jobEnv = append(jobEnv, name+"="+a.Step().Env[name])
	}
	run := command.Run{
		Env:  slices.Concat(jobEnv, r.env),
		Feed: r.feed,
		Drain: func(stdout io.Reader) error {
			if part := a.RawPart(out); part != nil {
				_, err := io.Copy(part, stdout)
				return err
			}
			lines := format.NewLineReader(stdout, "the "+f.role+"'s output", format.Options{MaxRecord: a.Task().Spec.MaxRecord})
			defer lines.Close()
			return f.nameInProblem(lines.EachBlock(out.EmitLines))
		},
		Count:    a.Count,
		Status:   a.Status,
		Stderr:   a.Stderr(),
		Consumed: r.consumed,
	}
	return a.InRunDir(func(outputDir string) (err error) {
		run.Env = append(run.Env, a.RunEnv(r.name, outputDir)...)
		if r.args != nil {
			if run.Args, err = r.args(outputDir); err != nil {
				return err
			}
		}
		return dirs.use(func(dir string) error {
			run.Dir = dir
			return f.command.Run(a.Context(), run)
		})
	})
}

// nameInProblem adds the command's text to an error that its output caused, such as a line that is too long.
func (f stepCommand) nameInProblem(err error) error {
	problem := model.AsProblem(err, model.Problem_CLASS_FAILED)
	if problem.GetClass() != model.Problem_CLASS_PERMANENT || problem.Command != "" {
		return err
	}
	problem.Command = f.text
	return problem
}
