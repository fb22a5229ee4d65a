package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/replay"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type replayFlags struct {
	find, json                  bool
	saveInput, current, program text
	files                       []string
	stallTimeout                period
}

func (a *app) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay JOB TASK",
		Short: "Run one task again here, or find the line that fails it",
		Long: `Run one map or reduce task on this machine, on exactly its input. Nothing in
the job changes. The task's stderr is shown, and its output goes to stdout
unless that is a terminal. The exit status is 1 if the task fails.` + aboutJob,
		Example: `  sheaf replay out map/12
  sheaf replay out map/12 --find
  sheaf replay out map/12 --current      # try a fix
  sheaf replay out reduce/0 --save-input input.txt`,
		Args:              takes(2, 2),
		ValidArgsFunction: a.completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withJob(cmd.Context(), args[0], func(job *client.Job) error { return a.replay(cmd, job, args, &f) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.find, "find", false, "find the first line or key that fails")
	flags.Var(&f.saveInput, "save-input", "write the task's input to `FILE`; with\n--find, only what was found")
	flags.Var(&f.current, "current", "use the shipped files as they are now in\n`DIR`")
	flags.Lookup("current").NoOptDefVal = "."
	flags.StringArrayVar(&f.files, "file", nil, "also ship `PATH` as it is now; repeatable")
	flags.Var(&f.program, "program", "use the Go job's binary or package at\n`PATH`")
	flags.Var(&f.stallTimeout, "stall-timeout", "fail after `TIME` with no progress\n(default: the job's; less with --find)")
	completeFlag(cmd, cobra.NoFileCompletions, "stall-timeout")
	a.clusterFlag(cmd, "client")
	jsonFlag(cmd, &f.json)
	return cmd
}

func (a *app) replay(cmd *cobra.Command, job *client.Job, args []string, f *replayFlags) error {
	ctx := cmd.Context()
	task, err := a.openTask(ctx, job, args[1])
	if err != nil {
		return err
	}
	defer task.Close()
	if f.current != "" || f.program != "" || len(f.files) > 0 {
		changed, missing, err := task.Use(ctx, replay.Code{Dir: string(f.current), Files: f.files, Program: string(f.program)})
		if err != nil {
			return err
		}
		a.stderr.CurrentCode(changed, missing)
	}
	if cmd.Flags().Changed("stall-timeout") {
		task.SetStallTimeout(time.Duration(f.stallTimeout))
	} else if f.find {
		task.SetStallTimeout(task.Patience())
	}
	if f.find {
		return a.find(ctx, task, f)
	}
	if err := a.saveInput(ctx, task, nil, string(f.saveInput)); err != nil {
		return err
	}
	output := &untilClosed{to: os.Stdout}
	hidden := f.json || term.IsTerminal(int(os.Stdout.Fd()))
	if hidden {
		output.to = io.Discard
	}
	echo := a.stderr.Echo()
	outcome, err := task.Run(ctx, output, echo)
	echo.Close()
	if err != nil {
		return err
	}
	if f.json {
		if err := printJSON(newReplayJSON(task.Name, outcome)); err != nil {
			return err
		}
	}
	if outcome.Problem == nil {
		a.stderr.Replayed(task.Name, outcome, hidden && !f.json)
		return nil
	}
	a.stderr.ReplayFailure(args[0], task.Name, task.Unit(), outcome)
	return &exit{status: exitFailed}
}

func (a *app) openTask(ctx context.Context, job *client.Job, name string) (*replay.Task, error) {
	place, err := findTask(job.Latest, name)
	if err != nil {
		return nil, err
	}
	config := replay.Config{Job: job, Stage: place.stage, Task: place.from}
	if config.Self, err = os.Executable(); err != nil {
		return nil, err
	}
	if path := a.clusterFile(); path != "" {
		file, err := clusterfile.Load(path, pki.Client, pki.Admin)
		if err != nil {
			return nil, err
		}
		config.Fetcher = exchange.NewFetcher(file.Calls)
	}
	return replay.Open(ctx, config)
}

// saveInput does nothing without a path. It replaces no file, since that could be the job's own input.
func (a *app) saveInput(ctx context.Context, task *replay.Task, window *model.RecordRange, path string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("--save-input: %w", err)
	}
	if err := errors.Join(task.WriteInput(ctx, window, file), file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	a.stderr.Linef("Saved the input to %s.", path)
	return nil
}

// untilClosed lets a task run to its end after a reader such as head has had enough.
type untilClosed struct{ to io.Writer }

func (w *untilClosed) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		w.to, n, err = io.Discard, len(p), nil
	}
	return n, err
}

// Like the other JSON types, these are a promise.

type replayJSON struct {
	Task       string           `json:"task"`
	State      string           `json:"state"`
	Error      string           `json:"error,omitempty"`
	Command    string           `json:"command,omitempty"`
	Input      string           `json:"input,omitempty"`
	Stderr     string           `json:"stderr"`
	RecordsIn  int64            `json:"records_in,omitempty"`
	RecordsOut int64            `json:"records_out,omitempty"`
	Counters   map[string]int64 `json:"counters,omitempty"`
}

func newReplayJSON(task string, o *model.Outcome) replayJSON {
	problem, result := o.GetProblem(), o.GetResult()
	return replayJSON{
		Task: task, State: display.Verdict(cmp.Or(o, &model.Outcome{})), Stderr: o.GetStderr(),
		Error: problem.GetMessage(), Command: problem.GetCommand(), Input: problem.GetInput(),
		RecordsIn: result.GetStats().GetRecordsIn(), RecordsOut: result.GetStats().GetRecordsOut(), Counters: result.GetCounters(),
	}
}
