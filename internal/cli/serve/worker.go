package serve

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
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
	offers            flagtype.Resources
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
		Args:              a.NeedsCluster(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("slots") {
				f.slots = flagtype.Positive(machine.SlotsFor(f.offers.Value))
			}
			return a.exitStatus(&f.serverFlags, a.work(cmd.Context(), &f))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	a.ClusterFlag(cmd, "worker")
	flags.Var(&f.slots, "slots", "run `N` tasks at once")
	flags.Var(&f.offers, "offers", "what tasks may need: a `LIST` such as gpu=2,ssd\n(memory= and cores= default to the machine's)")
	flags.Var(&f.scratch, "scratch", "keep map output, spills and code in `DIR`, on a\nlocal disk (default: ~/.cache/sheaf/scratch/HOST)")
	flags.Var(&f.listen, "listen", "serve map output on `HOST:PORT`\n(default: any free port)")
	flags.Var(&f.advertise, "advertise", "tell other workers to call `HOST[:PORT]`\n(default: the address that reaches coordinators)")
	flags.Var(&f.name, "name", "call this worker `NAME` (default: the host's)")
	flags.Var(&f.idle, "exit-when-idle", "end after a `TIME` with no task, as in 5m")
	flags.Var(&f.drain, "drain-timeout", "when leaving, give tasks and those who read its\nmap output `TIME` to end")
	f.register(cmd)
	app.CompleteFlag(cmd, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "scratch")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "slots", "offers", "name", "listen", "advertise", "exit-when-idle", "drain-timeout")
	return cmd
}

// work runs a worker. When ctx ends the worker drains, and so goes on for a while under a context of its own.
func (a Commands) work(ctx context.Context, f *workerFlags) error {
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
	config.Coordinator = &syncInterceptor{Service: coordinators, credentials: file.Calls, fetcher: config.Exchange.Fetcher, started: &a.Started}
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
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	a.StopNow.Store(&stop)
	cancelDrain := context.AfterFunc(ctx, func() { drain(running, w, time.Duration(f.drain), config.Logger, stop) })
	defer cancelDrain()
	return w.Run(running)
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
		Logger: f.logger(), Offers: f.offers.Value,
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

// A syncInterceptor adds certificates to a worker's Sync: it reports when the worker's own expires, and applies the
// revocations that come back. It also marks the worker as started once a leader has answered.
type syncInterceptor struct {
	client.Service
	credentials *pki.Credentials
	fetcher     *exchange.Fetcher
	started     *atomic.Bool
	// revocationsDigest identifies the last list of revocations that came, so that the leader sends only a new one.
	revocationsDigest atomic.Uint64
}

func (s *syncInterceptor) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	request.Worker.CertificateExpires = s.credentials.Expires.Unix()
	request.Revocations = s.revocationsDigest.Load()
	response, err := s.Service.Sync(ctx, request)
	if err == nil {
		s.started.Store(true)
	}
	if list := response.GetRevocations(); list != nil {
		s.credentials.Revoked.Merge(list.Before)
		s.revocationsDigest.Store(pki.Digest(list.Before))
		s.fetcher.Close() // Its idle connections may lead to a revoked worker.
	}
	return response, err
}
