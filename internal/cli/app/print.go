package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf-mr/sheaf/internal/client/result"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// PrintResult prints a finished output, and returns early if ctx ends.
func PrintResult(ctx context.Context, output string, options result.Options) error {
	// A write to a pipe that nobody reads cannot be interrupted, so its goroutine is abandoned.
	copied := make(chan error, 1)
	go func() { copied <- result.Print(ctx, os.Stdout, output, options) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-copied:
		return StdoutError(err)
	}
}

// HoldsOnlyFiles reports whether PrintResult found nothing to print, in an output that has files of the user's.
func HoldsOnlyFiles(err error) bool {
	end, ok := errors.AsType[*Exit](err)
	return ok && errors.Is(end.Err, inputfile.ErrOnlyFiles)
}

// BinaryOnTerminal reports whether a format of tables, if one is named, is binary while stdout is a terminal.
func BinaryOnTerminal(name string) bool {
	table := format.TableNamed(name)
	return table != nil && table.Info().Binary && term.IsTerminal(int(os.Stdout.Fd()))
}

// StdoutError turns the error of a write to stdout into an Exit. A reader that closes the pipe, as head does, is no failure.
func StdoutError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EPIPE):
		return &Exit{Status: 0}
	}
	return Exitf(ExitFailed, "cannot print the result: %w", err)
}

func JSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON to stdout")
}

// PrintJSON prints a value as one line.
func PrintJSON(value any) error {
	line, err := encodeJSON(value)
	if err == nil {
		_, err = fmt.Fprintln(os.Stdout, line)
	}
	return StdoutError(err)
}

// encodeJSON returns one line. It also escapes the control characters past ASCII, which JSON allows and terminals obey.
func encodeJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	var line strings.Builder
	for _, r := range string(data) {
		if terminal.IsControl(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	return line.String(), err
}
