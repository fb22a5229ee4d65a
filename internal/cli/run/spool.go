package run

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// spoolKey names the spool: the output directory of a job whose result goes to stdout.
// A fix to the job's code leaves the key the same, so that the job can keep its finished tasks.
func spoolKey(spec *model.Spec) string {
	first := spec.Steps[0]
	if first.Binary != "" {
		return spec.Splits + " go " + spec.Name
	}
	return spec.Splits + " " + first.Builtin
}

// printParts copies a finished output's parts to stdout, in order.
func printParts(ctx context.Context, dir string) error {
	return app.PrintWith(ctx, func(stdout io.Writer) error { return copyParts(stdout, dir) })
}

func copyParts(w io.Writer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "part-") {
			continue
		}
		part, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		_, err = io.Copy(w, part)
		part.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
