package run

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
)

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
