// Package streaming has `sheaf streaming`, and answers the `hadoop` and `mapred` commands when Sheaf is linked under those names.
// What Hadoop's arguments mean is left to package hadoop.
package streaming

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/follow"
	"github.com/sheaf-mr/sheaf/internal/cli/typo"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/compat/hadoop"
	"github.com/sheaf-mr/sheaf/internal/model"
)

type Commands struct{ *app.App }

// exitNotLaunched is Hadoop Streaming's status for missing input or an existing output. Its other refusals exit with 1.
const exitNotLaunched = 5

const streamingHelp = `Run a job with the arguments of ` + "`hadoop jar hadoop-streaming.jar`" + `, and get
the bytes that Hadoop would write. --cluster must come before them.

First:  -D NAME=VALUE  -conf FILE  -files A,B#NAME  -archives A,B#NAME
Then:   -input PATH...  -output DIR  -mapper COMMAND  -combiner COMMAND
        -reducer COMMAND|NONE|aggregate  -numReduceTasks N  -lazyOutput
        -inputformat CLASS  -partitioner CLASS  -file PATH...
        -cmdenv NAME=VALUE  -jobconf NAME=VALUE

-input, -output, -files and -archives also take s3://, s3a:// and s3n:// URLs.

Exit status: 0 success, 1 bad arguments or a failed job, 5 missing input
or an existing output. On an unfinished output, the same command resumes.`

func (a Commands) Streaming() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "streaming -input PATH -output DIR -mapper COMMAND",
		Short:              "Run a Hadoop Streaming job",
		Long:               streamingHelp,
		Example:            "  sheaf streaming -files map.py -input logs -output out -mapper map.py -reducer aggregate",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if asksForHelp(args) {
				return cmd.Help()
			}
			_, err := a.streaming(cmd.Context(), args)
			return err
		},
	}
	a.ClusterFlag(cmd, "client")
	return cmd
}

func asksForHelp(args []string) bool {
	return len(args) == 1 && slices.Contains([]string{"-h", "-help", "--help", "-info"}, args[0])
}

// streaming runs a job to its end, and returns the status with which it succeeded.
func (a Commands) streaming(ctx context.Context, args []string) (*model.Status, error) {
	began := time.Now()
	job, spec, err := a.startStreaming(ctx, args)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, err
	case errors.Is(err, hadoop.ErrLaunch):
		return nil, &app.Exit{Status: exitNotLaunched, Err: err}
	default:
		return nil, &app.Exit{Status: app.ExitFailed, Err: err}
	}
	defer job.Close()
	a.Stderr.Plan(spec, spec.Output)
	a.Stderr.OmitKeepHint = true
	f := follow.Follower{App: a.App, Job: job, Name: spec.Output, Began: began}
	err = f.Follow(ctx)
	return job.Latest, err
}

func (a Commands) startStreaming(ctx context.Context, args []string) (*client.Handle, *model.Spec, error) {
	args, err := a.takeCluster(args)
	if err != nil {
		return nil, nil, err
	}
	translated, err := hadoop.Translate(ctx, args)
	if err != nil {
		return nil, nil, typo.StreamingError(err, a.commandName(), args)
	}
	defer translated.Close()
	jobs, err := a.OpenClient()
	if err != nil {
		return nil, nil, err
	}
	planned, err := jobs.Plan(ctx, translated.Request)
	if err != nil {
		return nil, nil, err
	}
	defer planned.Close()
	a.Stderr.NotShipped(planned.Hidden)
	a.Stderr.PlanWarnings(planned.Warnings)
	job, err := jobs.Start(ctx, planned, client.Options{})
	if err != nil && translated.Unfinished && !client.Unavailable(err) {
		err = fmt.Errorf("%w: %w", hadoop.ErrLaunch, err)
	}
	return job, planned.Spec, err
}

// commandName is what goes before Hadoop's arguments to run them as this command does.
func (a Commands) commandName() string {
	if a.ClusterPath != "" {
		return "sheaf streaming --cluster " + display.ShellWord(string(a.ClusterPath))
	}
	return "sheaf streaming"
}

// takeCluster reads a --cluster that comes before Hadoop's arguments, and returns the rest.
func (a Commands) takeCluster(args []string) ([]string, error) {
	if len(args) == 0 {
		return args, nil
	}
	flag, file, joined := strings.Cut(args[0], "=")
	if flag != "--cluster" {
		return args, nil
	}
	args = args[1:]
	if !joined && len(args) > 0 {
		file = args[0]
		args = args[1:]
	}
	if err := a.ClusterPath.Set(file); err != nil {
		return nil, fmt.Errorf("--cluster: %w", err)
	}
	return args, nil
}
