package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

func (a *app) catCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cat OUTPUT",
		Short: "Print a finished output in order, decompressed",
		Long: `Print the parts of a finished output in order, decompressed. OUTPUT is a
directory or an s3:// URL. One that is not finished, or that has lost a
part, is refused.`,
		Example:           "  sheaf cat counts | head\n  sheaf cat s3://bucket/counts",
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			output, err := storage.Locate(args[0])
			if err != nil {
				return err
			}
			warn := func(message string) { a.stderr.Linef("sheaf: %s", message) }
			err = printWith(cmd.Context(), func(stdout io.Writer) error { return storage.CopyResult(cmd.Context(), stdout, output, warn) })
			if end, ok := errors.AsType[*exit](err); ok && errors.Is(end.err, storage.ErrUnfinished) {
				end.status = exitRefused
			}
			return err
		},
	}
}
