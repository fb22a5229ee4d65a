// Package cli is the entry point of the sheaf command. It assembles the commands of the packages below it, runs one,
// and turns its error into a message and an exit status. The commands' own work is in those packages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/admin"
	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/debug"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/jobs"
	"github.com/sheaf-mr/sheaf/internal/cli/run"
	"github.com/sheaf-mr/sheaf/internal/cli/serve"
	"github.com/sheaf-mr/sheaf/internal/cli/streaming"
	"github.com/sheaf-mr/sheaf/internal/cli/typo"
	"github.com/sheaf-mr/sheaf/internal/client"
	_ "github.com/sheaf-mr/sheaf/internal/program/childmain" // A task's child process is taken over there, before Main.
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// Main runs the command in os.Args, and exits.
func Main() {
	a := &app.App{Stdout: display.New(os.Stdout), Stderr: display.New(os.Stderr)}
	ctx := a.Interruptible()
	err := execute(ctx, a)
	if err == nil {
		os.Exit(0)
	}
	end, ok := errors.AsType[*app.Exit](err)
	switch {
	case ok:
	case ctx.Err() != nil:
		end = &app.Exit{Status: app.ExitInterrupted, Err: errors.New("interrupted")}
	default:
		end = &app.Exit{Status: app.ExitRefused, Err: err}
	}
	if client.Unavailable(end.Err) && a.ClusterFile() != "" {
		end.Err = fmt.Errorf("%w\nSee what is up with `sheaf cluster status`.", end.Err) //nolint:revive,staticcheck // it is read, not wrapped
	}
	if end.Err != nil {
		a.Stderr.Error(end.Err)
	}
	os.Exit(end.Status)
}

// Commands returns the tree of commands for documentation. They cannot be run.
func Commands() *cobra.Command { return newRoot(new(app.App)) }

func newRoot(a *app.App) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "sheaf",
		Short: "MapReduce in one binary that does not lose your job",
		Long: `Sheaf is MapReduce in one binary that does not lose your job.
If a run is interrupted or killed, the same command goes on where it stopped.

Exit status: 0 success, 1 the job failed, 2 refused, 130 interrupted.`,
		Example: `  sheaf run wordcount -i books/ -o counts
  sheaf run --mapper "cut -d' ' -f1" --aggregate count -i access.log
  sheaf status counts`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sheaf {{.Version}}\n")
	root.SetFlagErrorFunc(typo.FlagError)
	jobCommands := jobs.Commands{App: a}
	debugCommands := debug.Commands{App: a}
	serverCommands := serve.Commands{App: a}
	root.AddCommand(
		run.Commands{App: a}.Run(),
		run.Commands{App: a}.Each(),
		streaming.Commands{App: a}.Streaming(),
		jobCommands.Jobs(),
		jobCommands.Status(),
		jobCommands.Wait(),
		debugCommands.Logs(),
		jobCommands.Cancel(),
		jobCommands.Retry(),
		debugCommands.Replay(),
		jobCommands.Cat(),
		jobCommands.UI(),
		admin.Commands{App: a}.Cluster(),
		serverCommands.Coordinator(),
		serverCommands.Worker(),
		serverCommands.SlurmWorker(),
		&cobra.Command{
			Use:               "version",
			Short:             "Print Sheaf's version",
			Args:              app.Takes(0, 0),
			ValidArgsFunction: cobra.NoFileCompletions,
			Run:               func(*cobra.Command, []string) { a.Stdout.Linef("sheaf %s", version.String()) },
		})
	for _, cmd := range root.Commands() {
		cmd.SuggestFor = otherNames[cmd.Name()]
	}
	return root
}

// otherNames has, for some commands, what other tools call them.
var otherNames = map[string][]string{
	"run": {"submit", "start"}, "jobs": {"list", "ls", "ps"}, "status": {"describe", "show"},
	"cancel": {"kill", "stop"}, "retry": {"resume", "restart"}, "ui": {"dashboard"},
}

// refuseUnknownTopics makes cobra's help and completion commands fail on an unknown argument,
// for which they would print their help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			app.RefuseUnknownSubcommands(cmd)
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, err := root.Find(args)
				if err != nil {
					return err
				}
				return app.Takes(0, 0)(topic, rest)
			}
		}
	}
}

// execute runs Sheaf's own commands, or Hadoop's if it was called through a link with one of Hadoop's names.
func execute(ctx context.Context, a *app.App) error {
	name := filepath.Base(os.Args[0])
	if name == "hadoop" || name == "mapred" {
		return streaming.Commands{App: a}.RunAsHadoop(ctx, name, os.Args[1:])
	}
	root := newRoot(a)
	refuseUnknownTopics(root)
	if err := typo.Check(root, os.Args[1:]); err != nil {
		return err
	}
	return root.ExecuteContext(ctx)
}
