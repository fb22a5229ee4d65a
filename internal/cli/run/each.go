package run

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// Each is `sheaf each`: a map alone, whose records are the paths of files.
func (a Commands) Each() *cobra.Command {
	var flags runFlags
	var backups bool
	cmd := &cobra.Command{
		Use:   "each COMMAND -i INPUT [-o OUTPUT]",
		Short: "Run a command once for each file",
		Long: `Run a command with bash, once for each input file. Put it in single quotes.

$1 is a local path of the file, which the command must leave as it is. $2 is
the file's path below the input, placed in the directory $SHEAF_OUTPUT_DIR.
The files left there appear in the output once all commands have succeeded.
What the commands print becomes parts, in input order. Their stdin is empty.

On an unfinished output, the same command resumes the job, or attaches to it
if it is running. Only the tasks that were in flight run again.`,
		Example: `  sheaf each 'gzip <"$1" >"$2.gz"' -i logs/ -o packed
  sheaf each 'convert "$1" -resize 50% "$2"' -i photos/ -o small
  sheaf each 'ffmpeg -i "$1" "${2%.*}.mp3"' -i s3://media/talks -o s3://media/mp3
  sheaf each 'sha256sum "$1"' -i 'data/**/*.bin' > sums.txt`,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE:           func(cmd *cobra.Command, _ []string) error { return follow.CheckSlots(a.App, cmd) },
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.noBackups = !backups
			request, err := flags.eachRequest(cmd, args, a.ClusterFile() != "")
			if err != nil {
				return app.UsageError(cmd, err)
			}
			if flags.sample > 0 {
				return a.sample(cmd, request, &flags)
			}
			return a.run(cmd.Context(), request, &flags)
		},
	}
	flags.registerForEach(cmd)
	cmd.Flags().BoolVar(&backups, "backups", false, "start a second try beside a slow one")
	a.ClusterFlag(cmd, "client")
	a.SlurmFlag(cmd)
	return cmd
}

// eachFlags lists the flags of `sheaf run` that `sheaf each` takes, with their help where that differs.
var eachFlags = map[string]string{
	"input": "", "input-list": "", "output": "", "file": "", "env": "", "no-sign-request": "", "upload": "", "compress": "",
	"max-attempts": "", "stall-timeout": "", "ok-exit": "", "overwrite": "", "incremental": "", "fresh": "", "skip-if-done": "",
	"name": "", "needs": "", "ignore-needs": "", "priority": "", "max-running": "", "offers": "",
	"slots": "", "detach": "", "json": "", "quiet": "",
	"keep-finished":   "after a fix, keep the finished tasks",
	"raw":             "keep what is printed as it is, and not as lines",
	"split-size":      "pack up to `SIZE` of files into a task; 1B gives\neach its own (default: spread them)",
	"max-record":      "refuse a printed line over `SIZE` (default 64MiB)",
	"max-bad-records": "set aside up to `N` files, or N% of them, on\nwhich the command keeps failing",
	"sample":          "try the command here on `SIZE` of the files;\n-o is left alone",
	"dry-run":         "print the plan and the shipped files, and stop",
}

// registerForEach shares the flags of `sheaf run`, so that the two commands cannot drift apart.
func (f *runFlags) registerForEach(cmd *cobra.Command) {
	all := &cobra.Command{}
	f.register(all)
	f.stallTimeout = 0 // A command may work on its file for hours, and Sheaf cannot see that.
	all.Flags().Lookup("stall-timeout").DefValue = "0"
	cmd.Flags().SortFlags = false
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		usage, taken := eachFlags[flag.Name]
		if usage != "" {
			flag.Usage = usage
		}
		if taken {
			cmd.Flags().AddFlag(flag)
		}
	})
}

func (f *runFlags) eachRequest(cmd *cobra.Command, args []string, onCluster bool) (plan.Request, error) {
	switch {
	case len(args) == 0:
		return plan.Request{}, errors.New(`no command: give one in single quotes, as in 'gzip <"$1" >"$2.gz"'`)
	case len(args) > 1:
		return plan.Request{}, errors.New(`too many arguments: put the whole command in single quotes, with "$1" for the file, ` +
			"and give each input its own -i")
	}
	if err := plan.CheckEach(args[0], f.output != "" || f.dryRun || f.sample > 0); err != nil {
		return plan.Request{}, err
	}
	f.mapper = flagtype.NonEmpty(args[0])
	r, err := f.request(cmd, nil, onCluster)
	r.Steps[0].Reducers = new(0)
	r.Reading.FilePaths = true
	r.Writing.OmitEmpty = !r.ToStdout
	return r, err
}
