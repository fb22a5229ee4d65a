package serve

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/store"
)

type coordinatorFlags struct {
	dataDir, listen flagtype.NonEmpty
	quota           flagtype.Size
	serverFlags
}

func (a Commands) Coordinator() *cobra.Command {
	var f coordinatorFlags
	cmd := &cobra.Command{
		Use:   "coordinator --cluster FILE --data-dir DIR",
		Short: "Run one of a cluster's coordinators",
		Long: `Run the coordinator that FILE names. It schedules jobs and stores their state,
and never reads their data. On SIGTERM or Ctrl-C a leader hands over first.` + aboutServers,
		Example:           "  sheaf coordinator --cluster conf/c1.yaml --data-dir /var/lib/sheaf",
		Args:              a.NeedsCluster(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.dataDir == "" {
				return app.UsageError(cmd, errors.New("no --data-dir: name a directory on a local disk for this coordinator alone"))
			}
			return a.exitStatus(&f.serverFlags, a.coordinate(cmd.Context(), &f))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	a.ClusterFlag(cmd, "coordinator")
	flags.Var(&f.dataDir, "data-dir", "keep the cluster's state in `DIR`")
	flags.Var(&f.listen, "listen", "listen on `HOST:PORT`, and the next port up\n(default: its address in FILE)")
	flags.Var(&f.quota, "store-quota", "let the state grow to `SIZE` (default 2GiB)")
	f.register(cmd)
	app.CompleteFlag(cmd, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "data-dir")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "listen", "store-quota")
	return cmd
}

func (a Commands) coordinate(ctx context.Context, f *coordinatorFlags) error {
	file, err := clusterfile.Load(a.ClusterFile(), pki.Coordinator)
	if err != nil {
		return err
	}
	// A coordinator calls nothing but the others, and etcd would send those calls to $HTTPS_PROXY.
	if err := os.Setenv("NO_PROXY", "*"); err != nil {
		return err
	}
	err = node.RunCoordinator(ctx, node.CoordinatorConfig{
		File: file, DataDir: string(f.dataDir), Listen: string(f.listen), Quota: int64(f.quota), Logger: f.logger(),
		MetricsAddr: string(f.metricsAddr),
		Fatal: func(err error) {
			a.reportFatal(&f.serverFlags, err)
			os.Exit(app.ExitFailed)
		},
	})
	// Any other error comes before it serves.
	a.Started.Store(errors.Is(err, store.ErrUnusable))
	return err
}
