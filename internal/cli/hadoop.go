package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/compat/hadoop"
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// hadoopVersion is the release whose behaviour Sheaf matches. Tools choose property names by it.
const hadoopVersion = "3.4.1"

var streamingJar = regexp.MustCompile(`streaming[^/]*\.jar$`)

// execute runs Sheaf's own commands, or Hadoop's if it was called through a link with one of Hadoop's names.
func (a *app) execute(ctx context.Context) error {
	name := filepath.Base(os.Args[0])
	if name != "hadoop" && name != "mapred" {
		root := a.root()
		refuseUnknownTopics(root)
		if cmd, args, err := root.Find(os.Args[1:]); err == nil {
			if err := checkDashes(cmd, args); err != nil {
				return err
			}
		}
		return root.ExecuteContext(ctx)
	}
	// Tools read this log through a pseudo-terminal, so it has no progress bars.
	a.stderr = display.New(struct{ io.Writer }{os.Stderr})
	var command string
	args := os.Args[1:]
	if len(args) > 0 {
		command, args = args[0], args[1:]
	}
	switch command {
	case "version":
		a.stdout.Linef("Hadoop %s", hadoopVersion)
		a.stdout.Linef("This is sheaf %s, standing in for Hadoop Streaming.", version.String())
		return nil
	case "fs":
		return a.hadoopFS(ctx, args)
	case "streaming":
		return a.hadoopStreaming(ctx, args)
	case "jar":
		if len(args) == 0 || !streamingJar.MatchString(args[0]) {
			return exitf(exitFailed, "%s jar %s: Sheaf runs no Java, and stands in only for a jar with \"streaming\" in its name",
				name, strings.Join(args[:min(len(args), 1)], ""))
		}
		return a.hadoopStreaming(ctx, args[1:])
	}
	return exitf(exitFailed, "%s %s: this is Sheaf, which answers only jar, streaming, fs and version", name, command)
}

func (a *app) hadoopStreaming(ctx context.Context, args []string) error {
	if asksForHelp(args) {
		_, err := io.WriteString(os.Stdout, streamingHelp+"\n")
		return printed(err)
	}
	status, err := a.streaming(ctx, args)
	if err == nil {
		hadoop.PrintCounters(a.stderr.Linef, status.Counters, time.Now())
	}
	return err
}

func (a *app) hadoopFS(ctx context.Context, args []string) error {
	// A read or a write of a pipe cannot be interrupted, so it is left behind.
	done := make(chan error, 1)
	go func() { done <- hadoop.FS(args, os.Stdin, os.Stdout) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err == nil || errors.Is(err, syscall.EPIPE) {
			return nil
		}
		if !errors.Is(err, hadoop.ErrFalse) {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				a.stderr.Linef("%s", line)
			}
		}
		return &exit{status: exitFailed}
	}
}
