package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Run gives one run of a command its directory, environment and streams. Any field may be zero.
type Run struct {
	Dir string
	// Args are $1 and so on.
	Args []string
	// Env is added to this process's environment, after LC_ALL=C unless the command is Direct.
	Env []string
	// Feed writes the command's input, which ends when it returns. Without it, the input is /dev/null.
	Feed func(stdin io.Writer) error
	// Consumed is told at the end how many bytes of that input the command has read.
	Consumed func(bytes int64)
	// Drain reads the command's output while Feed runs. What it leaves unread is discarded.
	Drain func(stdout io.Reader) error
	// Count and Status get the reporter: lines of stderr, and Stderr the rest.
	// One goroutine calls all three, while Feed and Drain run.
	Count  func(group, name string, n int64)
	Status func(text string)
	Stderr io.Writer
	// Report, if set, takes the place of Count and Status: it gets each line, and says whether that was a report.
	Report func(line []byte) bool
}

// Run runs the command in a session of its own, which is killed when the command's shell ends,
// when ctx ends, or when this process dies. It returns after Feed and Drain have.
//
// A command may stop reading: Feed's writes then return ErrClosed, which Run ignores. Any other error of Feed or
// Drain kills the command and is returned as it is. A bad status is a Problem of CLASS_FAILED.
func (c *Command) Run(ctx context.Context, r Run) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	sh, err := startShell(c.script.text, r, slices.Concat(c.env, r.Env))
	if err != nil {
		return fmt.Errorf("%w: %w", &model.Problem{Class: model.Problem_CLASS_UNFIT, Command: c.text, Message: "cannot start bash"}, err)
	}
	defer sh.close()

	// The first cause is kept, since the kill that follows it brings more errors.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	context.AfterFunc(ctx, sh.session.end)
	fail := func(err error) {
		abort(err)
		sh.session.end()
	}
	var (
		running sync.WaitGroup
		hints   stderrHints
		reports *reports
	)
	if r.Feed != nil {
		go sh.stdin.watch(ctx.Done())
		running.Go(func() {
			// Closing after the kill keeps a command from taking half of its input for all of it.
			defer sh.stdin.writeEnd.Close()
			if err := r.feed(&sh.stdin); err != nil {
				fail(err)
			}
		})
	}
	draining, drained := context.WithCancel(ctx)
	running.Go(func() {
		defer drained()
		if err := r.drain(sh.stdout); err != nil {
			fail(err)
		}
	})
	running.Go(func() { hints = r.readStderr(sh.stderr) })
	running.Go(func() {
		var err error
		reports, err = c.readReports(sh.reports)
		if err != nil {
			fail(err)
		}
	})
	status, err := sh.wait(func() {
		if c.hasOutputSubstitution {
			<-draining.Done()
		}
	})
	running.Wait()
	if r.Consumed != nil {
		r.Consumed(int64(sh.stdin.pacer.transferred - sh.stdin.unread()))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	ended := outcome{Command: c, dir: r.Dir, reports: reports, stderr: hints, pathHint: c.pathHint(r.Env)}
	return ended.problem(status)
}

func (r Run) feed(stdin io.Writer) error {
	if err := r.Feed(stdin); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

func (r Run) drain(stdout io.Reader) error {
	if r.Drain != nil {
		if err := r.Drain(stdout); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, stdout)
	return err
}
