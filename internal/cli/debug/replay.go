package debug

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/replay"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type replayFlags struct {
	find, json, pdb             bool
	saveInput, current, program flagtype.NonEmpty
	files                       []string
	stallTimeout                flagtype.Duration
}

func (a Commands) Replay() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay JOB TASK",
		Short: "Run one task again here, or find the line that fails it",
		Long: `Run one map or reduce task on this machine, on exactly its input. Nothing in
the job changes. The task's stderr is shown, and its output goes to stdout
unless that is a terminal. Files that it would publish go to a new temporary
directory. The exit status is 1 if the task fails.`,
		Example: `  sheaf replay out map/12
  sheaf replay out map/12 --find
  sheaf replay out map/12 --current      # try a fix
  sheaf replay out reduce/0 --save-input input.txt`,
		RunE: a.WithJob(func(cmd *cobra.Command, job *client.Handle, args []string) error { return a.replay(cmd, job, args, &f) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.find, "find", false, "find the first line, row or key that fails")
	flags.BoolVar(&f.pdb, "pdb", false, "open Python's debugger at the exception")
	cmd.MarkFlagsMutuallyExclusive("find", "pdb")
	flags.Var(&f.saveInput, "save-input", "write the task's input to `FILE`; with\n--find, only what was found")
	flags.Var(&f.current, "current", "use the shipped files as they are now in\n`DIR`")
	flags.Lookup("current").NoOptDefVal = "."
	flags.StringArrayVar(&f.files, "file", nil, "also ship `PATH` as it is now; repeatable")
	flags.Var(&f.program, "program", "use the Go job's binary or package at\n`PATH`")
	flags.Var(&f.stallTimeout, "stall-timeout", "fail after `TIME` with no progress\n(default: the job's; less with --find)")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "stall-timeout")
	a.TakesJob(cmd, 2, 2)
	app.JSONFlag(cmd, &f.json)
	return cmd
}

func (a Commands) replay(cmd *cobra.Command, job *client.Handle, args []string, f *replayFlags) error {
	ctx := cmd.Context()
	task, err := a.openTask(ctx, job, args[1])
	if err != nil {
		return err
	}
	defer task.Close()
	if f.current != "" || f.program != "" || len(f.files) > 0 {
		changed, missing, err := task.ReplaceCode(ctx, replay.Code{Dir: string(f.current), Files: f.files, Program: string(f.program)})
		if err != nil {
			return err
		}
		a.Stderr.CurrentCode(changed, missing)
	}
	if cmd.Flags().Changed("stall-timeout") {
		task.SetStallTimeout(time.Duration(f.stallTimeout))
	} else if f.find {
		task.SetStallTimeout(task.SearchStallTimeout())
	}
	if f.find {
		return a.find(ctx, task, f)
	}
	if err := a.saveInput(ctx, task, nil, string(f.saveInput)); err != nil {
		return err
	}
	output := &closedPipeDiscarder{to: os.Stdout}
	hidden := f.json || term.IsTerminal(int(os.Stdout.Fd()))
	if hidden {
		output.to = io.Discard
	}
	waitForDebugger := func() {}
	if f.pdb {
		if waitForDebugger, err = task.Debug(os.Stdin, os.Stderr); err != nil {
			return err
		}
	}
	echo := a.Stderr.Echo()
	outcome, err := task.Run(ctx, output, echo)
	waitForDebugger()
	echo.Close()
	if err != nil {
		return err
	}
	if f.json {
		report := schema.NewReplay(task.Name, outcome)
		report.FilesDir = task.FilesDir()
		if err := app.PrintJSON(report); err != nil {
			return err
		}
	}
	if outcome.Problem == nil {
		a.Stderr.Replayed(task.Name, task.OutputUnit(), outcome, hidden && !f.json)
		a.Stderr.ReplayedFiles(task.FilesDir(), outcome.Result.GetFiles())
		return nil
	}
	a.Stderr.ReplayFailure(args[0], task.Name, task.Unit(), outcome)
	return &app.Exit{Status: app.ExitFailed}
}

func (a Commands) openTask(ctx context.Context, job *client.Handle, name string) (*replay.Task, error) {
	found, err := findTask(job.Latest, name)
	if err != nil {
		return nil, err
	}
	config := replay.Config{Job: job, Stage: found.Stage, Task: found.Task}
	if config.Self, err = os.Executable(); err != nil {
		return nil, err
	}
	if path := a.ClusterFile(); path != "" {
		file, err := clusterfile.Load(path, pki.Client, pki.Admin)
		if err != nil {
			return nil, err
		}
		config.Fetcher = exchange.NewFetcher(file.Calls)
	}
	return replay.Open(ctx, config)
}

// saveInput does nothing without a path. It replaces no file, since that could be the job's own input.
func (a Commands) saveInput(ctx context.Context, task *replay.Task, records *model.RecordRange, path string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("--save-input: %w", err)
	}
	if err := errors.Join(task.WriteInput(ctx, records, file), file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	a.Stderr.Linef("Saved the input to %s.", path)
	return nil
}

// closedPipeDiscarder discards output once its reader, such as head, has closed the pipe, so that the task runs to its end.
type closedPipeDiscarder struct{ to io.Writer }

func (w *closedPipeDiscarder) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		w.to = io.Discard
		return len(p), nil
	}
	return n, err
}
