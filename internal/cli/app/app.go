// Package app holds what every command shares: its output streams, --cluster, exit statuses and signals.
// It knows no particular command.
package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client/slurm"
)

// The exit statuses. A refusal is an error before anything was started, such as a bad flag or missing input.
const (
	ExitFailed      = 1
	ExitRefused     = 2
	ExitInterrupted = 130
)

// An Exit ends the program with its status, and prints its error if it has one. Any other error is a refusal.
type Exit struct {
	Status int
	Err    error
}

func (e *Exit) Error() string { return fmt.Sprintf("exit status %d", e.Status) }

func Exitf(status int, format string, args ...any) error {
	return &Exit{Status: status, Err: fmt.Errorf(format, args...)}
}

// App is the state that all commands share. Results go to Stdout, and all else to Stderr.
type App struct {
	Stdout, Stderr *display.Printer
	// ClusterPath is the value of --cluster.
	ClusterPath flagtype.NonEmpty
	// OnSlurm is the value of --slurm, and allocation is what that has found.
	OnSlurm    bool
	allocation *slurm.Allocation
	// Started is set once the command follows a job or a server is running. From then on an error is a failure, not a refusal.
	Started atomic.Bool
	// StopNow, if set, is what a second Ctrl-C does instead of ending the process. A third ends it.
	StopNow atomic.Pointer[context.CancelFunc]
}

// FailureStatus is the exit status for an error at this moment.
func (a *App) FailureStatus() int {
	if a.Started.Load() {
		return ExitFailed
	}
	return ExitRefused
}

// Fatal ends the program from any goroutine, with no clean-up.
func (a *App) Fatal(err error) {
	a.Stderr.Error(fmt.Errorf("%w\nAfter your fix, run the same command; finished tasks are kept.", err)) //nolint:revive,staticcheck // it is read, not wrapped
	os.Exit(a.FailureStatus())
}

// Interruptible returns a context that the first signal ends. A Ctrl-C after that ends the process;
// other signals do not, since timeout(1) and a closing terminal send theirs twice.
func (a *App) Interruptible() context.Context {
	// A write to a closed pipe must return an error, so that there is time to clean up.
	// signal.Ignore would do that too, but child processes would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // It is ignored under nohup.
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
			stopNow := a.StopNow.Swap(nil)
			if stopNow == nil {
				os.Exit(ExitInterrupted)
			}
			(*stopNow)()
		}
	}()
	return ctx
}
