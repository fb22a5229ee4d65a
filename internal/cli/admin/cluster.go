// Package admin has the subcommands of `sheaf cluster`, which set up a cluster, show it and repair it. It knows nothing of jobs.
package admin

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/schema"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
)

type Commands struct{ *app.App }

func (a Commands) Cluster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Set up a cluster, look at it, or repair it",
	}
	app.RefuseUnknownSubcommands(cmd)
	cmd.AddCommand(a.initCommand(), a.statusCommand(), a.addCommand(), a.removeCommand(),
		a.issueCommand(), a.revokeCommand(), a.backupCommand(), a.restoreCommand())
	return cmd
}

func (a Commands) initCommand() *cobra.Command {
	ttl := ttlFlag(clusterfile.DefaultTTL)
	cmd := &cobra.Command{
		Use:   "init DIR NAME=HOST:PORT...",
		Short: "Write the files of a new cluster",
		Long: `Write the files of a new cluster of one, three or five coordinators into DIR.
Each file holds the coordinators' addresses, a certificate and its key.
A coordinator listens on its PORT, and on the next one up for Raft.`,
		Example: "  sheaf cluster init conf c1=host1:7070 c2=host2:7070 c3=host3:7070",
		Args:    app.Takes(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := clusterfile.ParseMembers(args[:1]); err == nil {
				return app.UsageError(cmd, fmt.Errorf("name a directory before %s", args[0]))
			}
			members, err := clusterfile.ParseMembers(args[1:])
			if err != nil {
				return app.UsageError(cmd, err)
			}
			if _, err := clusterfile.Init(args[0], members, time.Duration(ttl)); err != nil {
				return err
			}
			a.Stdout.NextSteps(args[0], members)
			return nil
		},
	}
	ttl.register(cmd)
	return cmd
}

func (a Commands) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the coordinators and the workers",
		Long: `Show the coordinators and the workers. The exit status is 0 if a leader
answers, and 1 if none does.`,
		Example:           "  sheaf cluster status --cluster conf/client.yaml",
		Args:              a.NeedsCluster(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := remote.Open(a.ClusterFile())
			if err != nil {
				return err
			}
			status, err := cluster.Status(cmd.Context())
			if status == nil || cmd.Context().Err() != nil {
				return err
			}
			// Without a leader there is an error and also a status, which shows the coordinators.
			var printErr error
			warnings := display.Expiring(status, a.ClusterFile(), cluster.Expires(), time.Now())
			if asJSON {
				j := schema.NewCluster(status)
				j.Warnings = warnings
				printErr = app.PrintJSON(j)
			} else {
				a.Stdout.Cluster(status)
				for _, warning := range warnings {
					a.Stdout.Linef("Warning: %s.", warning)
				}
			}
			if err != nil {
				return &app.Exit{Status: app.ExitFailed, Err: err}
			}
			return printErr
		},
	}
	a.ClusterFlag(cmd, "client")
	app.JSONFlag(cmd, &asJSON)
	return cmd
}
