package jobs

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client/result"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

func (a Commands) Cat() *cobra.Command {
	var unsigned bool
	var options result.Options
	cmd := &cobra.Command{
		Use:   "cat OUTPUT",
		Short: "Print a finished output in order, decompressed",
		Long: `Print the parts of a finished output in order, decompressed. Rows come as one
table, with one header. OUTPUT is a directory or an s3:// URL. One that is not
finished, or that has lost a part, is refused. OUTPUT/NAME is a named result,
and OUTPUT/COLUMN=VALUE one partition.`,
		Example:           "  sheaf cat counts | head\n  sheaf cat s3://bucket/counts\n  sheaf cat report --format parquet > report.parquet",
		Args:              app.Takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if app.BinaryOnTerminal(options.Format) {
				return app.UsageError(cmd, fmt.Errorf("%s is not for a terminal: send stdout to a file", options.Format))
			}
			output, err := storage.Locate(args[0])
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if unsigned {
				ctx = s3.Unsigned(ctx)
			}
			err = app.PrintResult(ctx, output, options)
			end, ok := errors.AsType[*app.Exit](err)
			if app.HoldsOnlyFiles(err) {
				return &app.Exit{Err: errors.Unwrap(end.Err)} // Nothing is the right thing to print, but the user may expect more.
			}
			if ok && (errors.Is(end.Err, inputfile.ErrUnfinished) || errors.Is(end.Err, inputfile.ErrSeveralResults) ||
				errors.Is(end.Err, result.ErrNotRows)) {
				end.Status = app.ExitRefused
			}
			return err
		},
	}
	app.FormatFlag(cmd, &options.Format, "format", "print rows as `NAME`: %s\n(default: as they are stored, but Parquet as CSV)")
	cmd.Flags().BoolVar(&unsigned, "no-sign-request", false, "read S3 without credentials")
	cmd.Flags().BoolVar(&options.AllowGaps, "allow-gaps", false, "take gaps for those of -lazyOutput, if the output\nhas no record of its parts")
	return cmd
}
