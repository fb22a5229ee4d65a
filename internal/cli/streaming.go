package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/compat/hadoop"
	"github.com/sheaf-mr/sheaf/internal/model"
)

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

func (a *app) streamingCommand() *cobra.Command {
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
	a.clusterFlag(cmd, "client")
	return cmd
}

func asksForHelp(args []string) bool {
	return len(args) == 1 && slices.Contains([]string{"-h", "-help", "--help", "-info"}, args[0])
}

// streaming runs a job to its end, and returns the status with which it succeeded.
func (a *app) streaming(ctx context.Context, args []string) (*model.Status, error) {
	began := time.Now()
	job, spec, err := a.startStreaming(ctx, args)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, err
	case errors.Is(err, hadoop.ErrLaunch):
		return nil, &exit{exitNotLaunched, err}
	default:
		return nil, &exit{exitFailed, err}
	}
	defer job.Close()
	a.stderr.Plan(spec, spec.Output)
	a.stderr.CannotKeep()
	f := follower{app: a, job: job, name: spec.Output, began: began}
	err = f.follow(ctx)
	return job.Latest, err
}

func (a *app) startStreaming(ctx context.Context, args []string) (*client.Job, *model.Spec, error) {
	args, err := a.takeCluster(args)
	if err != nil {
		return nil, nil, err
	}
	translated, err := hadoop.Translate(ctx, args)
	if err != nil {
		return nil, nil, err
	}
	defer translated.Close()
	site, err := a.openSite(defaultSlots())
	if err != nil {
		return nil, nil, err
	}
	translated.Request.Shuffle = a.shuffleFor("")
	translated.Request.OnCluster = a.clusterFile() != ""
	planned, err := plan.Make(ctx, translated.Request)
	if err != nil {
		return nil, nil, err
	}
	defer planned.Close()
	a.stderr.NotShipped(planned.Hidden)
	job, err := site.Start(ctx, planned, client.Options{})
	if err != nil && translated.Unfinished && !client.Unavailable(err) {
		err = fmt.Errorf("%w: %w", hadoop.ErrLaunch, err)
	}
	return job, planned.Spec, err
}

// takeCluster reads a --cluster that leads Hadoop's arguments, and returns those.
func (a *app) takeCluster(args []string) ([]string, error) {
	if len(args) == 0 {
		return args, nil
	}
	flag, file, joined := strings.Cut(args[0], "=")
	if flag != "--cluster" {
		return args, nil
	}
	args = args[1:]
	if !joined && len(args) > 0 {
		file, args = args[0], args[1:]
	}
	if err := a.cluster.Set(file); err != nil {
		return nil, fmt.Errorf("--cluster: %w", err)
	}
	return args, nil
}
