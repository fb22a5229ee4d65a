package app

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/blobcache"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// A Client starts and finds jobs, on a cluster or on this machine.
type Client struct {
	*client.Client
	// Spool gives a directory for a result that goes to stdout. A cluster has none.
	Spool func(key string) (dir string, release func(), err error)
}

// Start starts a job, and keeps its plan and code for `sheaf replay`.
func (c *Client) Start(ctx context.Context, planned *plan.Planned, options client.Options) (*client.Handle, error) {
	job, err := c.Client.Start(ctx, planned, options)
	if err == nil && job.Action != client.Skipped {
		blobcache.Keep(planned.PlanAndCode())
	}
	return job, err
}

// ClusterFlag adds --cluster to a command that takes the file of this role.
func (a *App) ClusterFlag(cmd *cobra.Command, role string) {
	cmd.Flags().Var(&a.ClusterPath, "cluster", "use the cluster in this "+role+"'s `FILE`\n(default: $SHEAF_CLUSTER)")
	CompleteFlag(cmd, cobra.FixedCompletions([]string{"yaml"}, cobra.ShellCompDirectiveFilterFileExt), "cluster")
}

// ClusterFile is the path from --cluster or the environment. It is "" if jobs run on this machine or on Slurm.
func (a *App) ClusterFile() string {
	if a.OnSlurm {
		return ""
	}
	return cmp.Or(string(a.ClusterPath), os.Getenv("SHEAF_CLUSTER"))
}

// NeedsCluster is Takes for a command that also needs a cluster file.
func (a *App) NeedsCluster(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := Takes(least, most)(cmd, args); err != nil {
			return err
		}
		if a.ClusterFile() == "" {
			return UsageError(cmd, errors.New("no cluster: give --cluster or SHEAF_CLUSTER a file that `sheaf cluster init` wrote"))
		}
		return nil
	}
}

// OpenClient is OpenClientWith for a command that has no flags for this machine's worker.
func (a *App) OpenClient() (*Client, error) { return a.OpenClientWith(machine.DefaultSlots(), nil) }

// OpenClientWith is the one place that decides where jobs run. Its arguments matter only without a cluster.
func (a *App) OpenClientWith(slots int, offers *model.Resources) (*Client, error) {
	if path := a.ClusterFile(); path != "" {
		cluster, err := remote.Open(path)
		if err != nil {
			return nil, err
		}
		a.Stdout.OnCluster(string(a.ClusterPath))
		a.Stderr.OnCluster(string(a.ClusterPath))
		return &Client{Client: client.New(cluster)}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	deployment, err := local.New(local.Config{
		Slots: slots, Offers: offers, Self: self, Fatal: a.Fatal, Warn: a.Stderr.Warning, Allocation: a.allocation,
	})
	if err != nil {
		return nil, err
	}
	a.Stdout.SpoolDir = deployment.Spools()
	return &Client{Client: client.New(deployment), Spool: deployment.Spool}, nil
}

// RunsHere reports whether tasks run on this machine alone.
func (a *App) RunsHere() bool { return a.ClusterFile() == "" && !a.OnSlurm }

// CheckNeeds refuses a job that could never run, where no other worker can join. offers is this machine's --offers.
func (a *App) CheckNeeds(spec *model.Spec, offers *model.Resources) error {
	switch {
	case a.RunsHere():
		return local.CheckNeeds(spec, offers)
	case a.allocation != nil:
		return a.allocation.CheckNeeds(spec)
	}
	return nil
}

// WithJob returns a RunE that calls run with the job whose id or output is the first argument.
func (a *App) WithJob(run func(*cobra.Command, *client.Handle, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		jobs, err := a.OpenClient()
		if err != nil {
			return err
		}
		job, err := jobs.Find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer job.Close()
		return run(cmd, job, args)
	}
}

// ListJobs returns the jobs of the cluster, or else of this machine.
func (a *App) ListJobs(ctx context.Context) ([]*model.Status, error) {
	jobs, err := a.OpenClient()
	if err != nil {
		return nil, err
	}
	return jobs.List(ctx)
}
