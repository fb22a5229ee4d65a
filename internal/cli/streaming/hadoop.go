package streaming

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/compat/hadoop"
	"github.com/sheaf-mr/sheaf/internal/system/version"
)

// hadoopVersion is the release whose behaviour Sheaf matches. Tools choose property names by it.
const hadoopVersion = "3.4.1"

var streamingJar = regexp.MustCompile(`streaming[^/]*\.jar$`)

// RunAsHadoop runs the arguments of Hadoop's command with this name: `hadoop` or `mapred`.
func (a Commands) RunAsHadoop(ctx context.Context, name string, args []string) error {
	// Tools read this log through a pseudo-terminal, so it has no progress bars.
	a.Stderr = display.New(struct{ io.Writer }{os.Stderr})
	var command string
	if len(args) > 0 {
		command = args[0]
		args = args[1:]
	}
	switch command {
	case "version":
		a.Stdout.Linef("Hadoop %s", hadoopVersion)
		a.Stdout.Linef("This is sheaf %s, standing in for Hadoop Streaming.", version.String())
		return nil
	case "fs":
		return a.hadoopFS(ctx, args)
	case "streaming":
		return a.hadoopStreaming(ctx, args)
	case "jar":
		if len(args) == 0 || !streamingJar.MatchString(args[0]) {
			return app.Exitf(app.ExitFailed, "%s jar %s: Sheaf runs no Java, and stands in only for a jar with \"streaming\" in its name",
				name, strings.Join(args[:min(len(args), 1)], ""))
		}
		return a.hadoopStreaming(ctx, args[1:])
	}
	return app.Exitf(app.ExitFailed, "%s %s: this is Sheaf, which answers only jar, streaming, fs and version", name, command)
}

func (a Commands) hadoopStreaming(ctx context.Context, args []string) error {
	if asksForHelp(args) {
		_, err := io.WriteString(os.Stdout, streamingHelp+"\n")
		return app.StdoutError(err)
	}
	status, err := a.streaming(ctx, args)
	if err == nil {
		hadoop.PrintCounters(a.Stderr.Linef, status.Counters, time.Now())
	}
	return err
}

func (a Commands) hadoopFS(ctx context.Context, args []string) error {
	// A read or a write of a pipe cannot be interrupted, so its goroutine is abandoned.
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
				a.Stderr.Linef("%s", line)
			}
		}
		return &app.Exit{Status: app.ExitFailed}
	}
}
