package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
)

// A site is where jobs run and are remembered.
type site struct {
	*client.Client
	// spool gives a directory for a result that goes to stdout. A cluster has none.
	spool func(key string) (dir string, release func(), err error)
	// platform is that of a cluster's workers.
	platform func(context.Context) (string, error)
}

// clusterFlag adds --cluster to a command that takes the file of this role.
func (a *app) clusterFlag(cmd *cobra.Command, role string) {
	cmd.Flags().Var(&a.cluster, "cluster", "use the cluster in this "+role+"'s `FILE`\n(default: $SHEAF_CLUSTER)")
	completeFlag(cmd, cobra.FixedCompletions([]string{"yaml"}, cobra.ShellCompDirectiveFilterFileExt), "cluster")
}

// clusterFile is "" if jobs run on this machine.
func (a *app) clusterFile() string { return cmp.Or(string(a.cluster), os.Getenv("SHEAF_CLUSTER")) }

// needCluster is the check of a command that takes no arguments, and has no meaning without a cluster.
func (a *app) needCluster(cmd *cobra.Command, args []string) error {
	if err := takes(0, 0)(cmd, args); err != nil || a.clusterFile() != "" {
		return err
	}
	return usageError(cmd, errors.New("no cluster: give --cluster or SHEAF_CLUSTER a file that `sheaf cluster init` wrote"))
}

// openSite is the one place that decides where jobs run. slots matters only to commands that run tasks.
func (a *app) openSite(slots int) (*site, error) {
	if path := a.clusterFile(); path != "" {
		cluster, err := remote.Open(path)
		if err != nil {
			return nil, err
		}
		a.stdout.OnCluster(string(a.cluster))
		a.stderr.OnCluster(string(a.cluster))
		return &site{Client: client.New(cluster), platform: cluster.Platform}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	here, err := local.New(local.Config{Slots: slots, Self: self, Fatal: a.die, Warn: a.warnOfState})
	if err != nil {
		return nil, err
	}
	a.stdout.Spools(here.Spools())
	return &site{Client: client.New(here), spool: here.Spool}, nil
}

func (a *app) warnOfState(message string) {
	a.stderr.Notef("Warning: %s. XDG_STATE_HOME can name another disk.", message)
}

// withJob calls use with the job that has this id or output.
func (a *app) withJob(ctx context.Context, name string, use func(*client.Job) error) error {
	site, err := a.openSite(defaultSlots())
	if err != nil {
		return err
	}
	job, err := site.Find(ctx, name)
	if err != nil {
		return err
	}
	defer job.Close()
	return use(job)
}
