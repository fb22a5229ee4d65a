package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func (a *app) clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Set up a cluster, look at it, or repair it",
	}
	refuseUnknownSubcommands(cmd)
	cmd.AddCommand(a.clusterInitCommand(), a.clusterStatusCommand(), a.clusterAddCommand(), a.clusterRemoveCommand(),
		a.clusterIssueCommand(), a.clusterRevokeCommand(), a.clusterBackupCommand(), a.clusterRestoreCommand())
	return cmd
}

func (a *app) clusterInitCommand() *cobra.Command {
	ttl := lifetime(clusterfile.DefaultTTL)
	cmd := &cobra.Command{
		Use:   "init DIR NAME=HOST:PORT...",
		Short: "Write the files of a new cluster",
		Long: `Write the files of a new cluster of one, three or five coordinators into DIR.
Each file holds the coordinators' addresses, a certificate and its key.
A coordinator listens on its PORT, and on the next one up for Raft.`,
		Example: "  sheaf cluster init conf c1=host1:7070 c2=host2:7070 c3=host3:7070",
		Args:    takes(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := clusterfile.ParseMembers(args[:1]); err == nil {
				return usageError(cmd, fmt.Errorf("name a directory before %s", args[0]))
			}
			members, err := clusterfile.ParseMembers(args[1:])
			if err != nil {
				return usageError(cmd, err)
			}
			if _, err := clusterfile.Init(args[0], members, time.Duration(ttl)); err != nil {
				return err
			}
			a.stdout.NextSteps(args[0], members)
			return nil
		},
	}
	ttl.register(cmd)
	return cmd
}

func (a *app) clusterStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the coordinators and the workers",
		Long: `Show the coordinators and the workers. The exit status is 0 if a leader
answers, and 1 if none does.`,
		Example:           "  sheaf cluster status --cluster conf/client.yaml",
		Args:              a.needCluster,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := remote.Open(a.clusterFile())
			if err != nil {
				return err
			}
			status, err := cluster.Status(cmd.Context())
			if status == nil || cmd.Context().Err() != nil {
				return err
			}
			var printErr error
			warnings := display.Expiring(status, a.clusterFile(), cluster.Expires(), time.Now())
			if asJSON {
				j := newClusterJSON(status)
				j.Warnings = warnings
				printErr = printJSON(j)
			} else {
				a.stdout.Cluster(status)
				for _, warning := range warnings {
					a.stdout.Linef("Warning: %s.", warning)
				}
			}
			if err != nil {
				return &exit{exitFailed, err}
			}
			return printErr
		},
	}
	a.clusterFlag(cmd, "client")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// Like those in json.go, these types are a promise.

type clusterJSON struct {
	Leader       string            `json:"leader"`
	Coordinators []coordinatorJSON `json:"coordinators"`
	Workers      []workerJSON      `json:"workers"`
	Warnings     []string          `json:"warnings,omitempty"`
}

type coordinatorJSON struct {
	Name       string `json:"name"`
	Address    string `json:"address"`
	Healthy    bool   `json:"healthy"`
	Version    string `json:"version"`
	StoreBytes int64  `json:"store_bytes"`
	StoreQuota int64  `json:"store_quota"`
	Problem    string `json:"problem,omitempty"`
}

type workerJSON struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Slots    int32  `json:"slots"`
	Running  int32  `json:"running"`
	Draining bool   `json:"draining"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
}

func newClusterJSON(s *model.ClusterStatusResponse) clusterJSON {
	j := clusterJSON{Leader: s.Leader, Coordinators: []coordinatorJSON{}, Workers: []workerJSON{}}
	for _, c := range s.Coordinators {
		problem := display.Ailment(c)
		j.Coordinators = append(j.Coordinators, coordinatorJSON{
			Name: c.Member.Name, Address: c.Member.Address, Healthy: problem == "", Problem: problem,
			Version: c.Ping.GetVersion(), StoreBytes: c.Ping.GetStoreBytes(), StoreQuota: c.Ping.GetStoreQuota(),
		})
	}
	for _, w := range s.Workers {
		j.Workers = append(j.Workers, workerJSON{
			ID: w.Worker.Id, Name: w.Worker.Name, Slots: w.Worker.Slots, Running: w.Running, Draining: w.Draining,
			Version: w.Worker.Version, Platform: w.Worker.Platform,
		})
	}
	return j
}
