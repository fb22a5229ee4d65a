package jobs

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// Cat is `sheaf cat`.
func (a Commands) Cat() *cobra.Command {
	var unsigned, allowGaps bool
	cmd := &cobra.Command{
		Use:   "cat OUTPUT",
		Short: "Print a finished output in order, decompressed",
		Long: `Print the parts of a finished output in order, decompressed. OUTPUT is a
directory or an s3:// URL. One that is not finished, or that has lost a
part, is refused.`,
		Example:           "  sheaf cat counts | head\n  sheaf cat s3://bucket/counts",
		Args:              app.Takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			output, err := storage.Locate(args[0])
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if unsigned {
				ctx = s3.Unsigned(ctx)
			}
			err = app.PrintWith(ctx, func(stdout io.Writer) error { return inputfile.CopyResult(ctx, stdout, output, allowGaps) })
			if end, ok := errors.AsType[*app.Exit](err); ok && errors.Is(end.Err, inputfile.ErrUnfinished) {
				end.Status = app.ExitRefused
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&unsigned, "no-sign-request", false, "read S3 without credentials")
	cmd.Flags().BoolVar(&allowGaps, "allow-gaps", false, "take gaps for those of -lazyOutput, if the output has no record of its parts")
	return cmd
}
