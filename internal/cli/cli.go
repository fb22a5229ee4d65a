// Package cli is the command line of sheaf: its commands, flags, JSON and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	_ "github.com/sheaf-mr/sheaf/internal/program/childmain" // a child never reaches Main
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

const (
	exitFailed      = 1
	exitRefused     = 2
	exitInterrupted = 130
)

// An exit ends the program with its status, and prints its error if it has one. Any other error is a refusal.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprintf("exit status %d", e.status) }

func exitf(status int, format string, args ...any) error {
	return &exit{status, fmt.Errorf(format, args...)}
}

// app is what every command has: results go to stdout, and all else to stderr.
type app struct {
	stdout, stderr *display.Printer
	// cluster is the value of --cluster.
	cluster text
	// started is set once the command has a job to follow, or serves, after which an error is no refusal.
	started atomic.Bool
	// hurry, if set, is what a second Ctrl-C does instead of ending the process. A third ends it.
	hurry atomic.Pointer[context.CancelFunc]
}

func (a *app) failureStatus() int {
	if a.started.Load() {
		return exitFailed
	}
	return exitRefused
}

// die ends the program from any goroutine, with no clean-up.
func (a *app) die(err error) {
	a.stderr.Error(fmt.Errorf("%w\nAfter your fix, run the same command; finished tasks are kept.", err)) //nolint:revive,staticcheck // it is read, not wrapped
	os.Exit(a.failureStatus())
}

// Main runs the command in os.Args, and exits.
func Main() {
	a := &app{stdout: display.New(os.Stdout), stderr: display.New(os.Stderr)}
	ctx := a.interruptible()
	err := a.execute(ctx)
	if err == nil {
		os.Exit(0)
	}
	end, ok := errors.AsType[*exit](err)
	switch {
	case ok:
	case ctx.Err() != nil:
		end = &exit{exitInterrupted, errors.New("interrupted")}
	default:
		end = &exit{exitRefused, err}
	}
	if client.Unavailable(end.err) && a.clusterFile() != "" {
		end.err = fmt.Errorf("%w\nSee what is up with `sheaf cluster status`.", end.err) //nolint:revive,staticcheck // it is read, not wrapped
	}
	if end.err != nil {
		a.stderr.Error(end.err)
	}
	os.Exit(end.status)
}

// interruptible returns a context that the first signal ends. A Ctrl-C after that ends the process;
// other signals do not, since timeout(1) and a closing terminal send theirs twice.
func (a *app) interruptible() context.Context {
	// A closed pipe must be an error that leaves time to clean up. Children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		for s := range signals {
			if s != os.Interrupt {
				continue
			}
			hurry := a.hurry.Swap(nil)
			if hurry == nil {
				os.Exit(exitInterrupted)
			}
			(*hurry)()
		}
	}()
	return ctx
}

// Commands returns the commands, to be described and not run.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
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
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(a.runCommand(), a.streamingCommand(), a.jobsCommand(), a.statusCommand(), a.waitCommand(), a.logsCommand(),
		a.cancelCommand(), a.retryCommand(), a.replayCommand(), a.catCommand(), a.uiCommand(),
		a.clusterCommand(), a.coordinatorCommand(), a.workerCommand(), &cobra.Command{
			Use:               "version",
			Short:             "Print Sheaf's version",
			Args:              takes(0, 0),
			ValidArgsFunction: cobra.NoFileCompletions,
			Run:               func(*cobra.Command, []string) { a.stdout.Linef("sheaf %s", version.String()) },
		})
	return root
}

// refuseUnknownTopics mends cobra's own commands, which would print their help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			refuseUnknownSubcommands(cmd)
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, err := root.Find(args)
				if err != nil {
					return err
				}
				return takes(0, 0)(topic, rest)
			}
		}
	}
}

// refuseUnknownSubcommands is for a command that only holds others. Left to cobra, a typo would print the help and succeed.
func refuseUnknownSubcommands(group *cobra.Command) {
	group.Args = takes(0, 0)
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee `%s --help`.", err, cmd.CommandPath()) //nolint:revive,staticcheck // it is read, not wrapped
}

// takes checks how many arguments a command has.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("usage: %s", cmd.UseLine()))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
