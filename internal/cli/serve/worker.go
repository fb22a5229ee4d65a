package serve

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/metrics"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
	"github.com/sheaf-mr/sheaf/worker"
)

type workerFlags struct {
	slots             flagtype.Positive
	scratch, name     flagtype.NonEmpty
	listen, advertise flagtype.NonEmpty
	idle, drain       flagtype.Duration
	serverFlags
}

func (a Commands) Worker() *cobra.Command {
	f := workerFlags{slots: flagtype.Positive(machine.DefaultSlots()), drain: flagtype.Duration(time.Minute)}
	cmd := &cobra.Command{
		Use:   "worker --cluster FILE",
		Short: "Run tasks for a cluster",
		Long: `Run tasks for a cluster. A worker may start before the coordinators, and keeps
computing while none answers. It must see jobs' input and output at the same
paths as their clients do.

On SIGTERM or Ctrl-C it takes no more tasks, and ends when its own have and no
job needs its map output, or after --drain-timeout. A second Ctrl-C stops it
at once.` + aboutServers,
		Example:           "  sheaf worker --cluster conf/worker.yaml --exit-when-idle 5m",
		Args:              a.NeedCluster,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.stopped(&f.serverFlags, a.work(cmd.Context(), &f))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	a.ClusterFlag(cmd, "worker")
	flags.Var(&f.slots, "slots", "run `N` tasks at once")
	flags.Var(&f.scratch, "scratch", "keep map output, spills and code in `DIR`, on a\nlocal disk (default: ~/.cache/sheaf/scratch/HOST)")
	flags.Var(&f.listen, "listen", "serve map output on `HOST:PORT`\n(default: any free port)")
	flags.Var(&f.advertise, "advertise", "tell other workers to call `HOST[:PORT]`\n(default: the address that reaches coordinators)")
	flags.Var(&f.name, "name", "call this worker `NAME` (default: the host's)")
	flags.Var(&f.idle, "exit-when-idle", "end after a `TIME` with no task, as in 5m")
	flags.Var(&f.drain, "drain-timeout", "when leaving, give tasks and those who read its\nmap output `TIME` to end")
	f.register(cmd)
	app.CompleteFlag(cmd, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "scratch")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "slots", "name", "listen", "advertise", "exit-when-idle", "drain-timeout")
	return cmd
}

// work drains the worker when asked ends.
func (a Commands) work(asked context.Context, f *workerFlags) error {
	file, err := clusterfile.Load(a.ClusterFile(), pki.Worker)
	if err != nil {
		return err
	}
	config, err := f.config()
	if err != nil {
		return err
	}
	port := exchange.Config{Credentials: file.Calls, Listen: string(f.listen), Advertise: string(f.advertise)}
	for _, member := range file.Coordinators {
		port.Coordinators = append(port.Coordinators, member.Address)
	}
	if config.Exchange, err = exchange.Listen(port); err != nil {
		return err
	}
	defer config.Exchange.Close()
	coordinators := rpc.NewClusterClient(file, config.Logger)
	defer coordinators.Close()
	config.Coordinator = joining{&trusting{Service: coordinators, credentials: file.Calls, fetcher: config.Exchange.Fetcher}, a.App}
	monitor := metrics.New("worker", file.Calls.Expires)
	config.Coordinator = monitor.WatchWorker(config.Coordinator, config.Slots, config.Scratch)
	stopMonitor, err := monitor.Serve(string(f.metricsAddr), config.Logger)
	if err != nil {
		return err
	}
	defer stopMonitor()
	w, err := worker.New(config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(asked))
	defer stop()
	a.Hurry.Store(&stop)
	defer context.AfterFunc(asked, func() { drain(ctx, w, time.Duration(f.drain), config.Logger, stop) })()
	return w.Run(ctx)
}

func drain(ctx context.Context, w *worker.Worker, timeout time.Duration, logger hclog.Logger, stop func()) {
	logger.Info("asked to stop: finishing the tasks that run; Ctrl-C stops them at once", "timeout", timeout)
	w.Drain()
	select {
	case <-ctx.Done():
	case <-time.After(timeout):
		logger.Warn("the time to drain is up: unfinished tasks, and maps whose output is needed, will run elsewhere")
		stop()
	}
}

func (f *workerFlags) config() (worker.Config, error) {
	config := worker.Config{
		Slots: int(f.slots), Scratch: string(f.scratch), IdleTimeout: time.Duration(f.idle), Linger: time.Duration(f.drain),
		Logger: f.logger(),
	}
	host, err := os.Hostname()
	if err != nil {
		return config, err
	}
	config.Name = cmp.Or(string(f.name), host)
	if config.Scratch == "" {
		// /tmp is often in memory. A home may be shared by hosts, which cannot see each other's locks.
		cache, err := os.UserCacheDir()
		if err != nil {
			return config, fmt.Errorf("no place for scratch files: %w; name a directory with --scratch", err)
		}
		config.Scratch = filepath.Join(cache, "sheaf", "scratch", host)
	}
	config.Self, err = os.Executable()
	return config, err
}

// joining notes that a worker has started once a leader has answered it.
type joining struct {
	client.Service
	app *app.App
}

func (j joining) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	response, err := j.Service.Sync(ctx, request)
	if err == nil {
		j.app.Started.Store(true)
	}
	return response, err
}
