package jobs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/ui"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
)

func (a Commands) UI() *cobra.Command {
	var port uint16
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ui [JOB]",
		Short: "Serve a live dashboard on this machine",
		Long: `Serve a live dashboard on 127.0.0.1 until Ctrl-C, and print its address. That
holds a token: whoever has it, and is on this machine, can read your jobs.`,
		Example: "  sheaf ui\n  sheaf ui counts --port 7080 --cluster client.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			dashboard, err := a.openDashboard()
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return fmt.Errorf("%w; choose another --port, or leave it out", err)
			}
			defer listener.Close()
			url := dashboard.URL(listener.Addr().String())
			if len(args) > 0 {
				job, err := dashboard.Jobs.Find(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				url += "&job=" + job.ID
				job.Close()
			}
			if !asJSON {
				a.Stdout.Linef("%s", url)
				a.Stderr.Linef("Open that address in a browser. Ctrl-C stops the dashboard, and no job.")
			} else if err := app.PrintJSON(map[string]string{"url": url}); err != nil {
				return err
			}
			return serveDashboard(cmd.Context(), listener, dashboard)
		},
	}
	a.TakesJob(cmd, 0, 1)
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` (default: any free one)")
	app.JSONFlag(cmd, &asJSON)
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "port")
	return cmd
}

func (a Commands) openDashboard() (*ui.Dashboard, error) {
	jobs, err := a.OpenClient()
	if err != nil {
		return nil, err
	}
	config := ui.Config{Jobs: jobs.Client, SpoolDir: a.Stdout.SpoolDir}
	if path := a.ClusterFile(); path != "" {
		cluster, err := remote.Open(path)
		if err != nil {
			return nil, err
		}
		config.Cluster = cluster.Status
		// A command is pasted into another shell, which has neither this directory nor this $SHEAF_CLUSTER.
		if config.ClusterFile, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return ui.New(config), nil
}

// serveDashboard serves until ctx ends, and then gives the requests in flight a moment to close the stores that they have open.
func serveDashboard(ctx context.Context, listener net.Listener, dashboard http.Handler) error {
	const timeout = 30 * time.Second
	server := &http.Server{
		Handler: dashboard, ReadTimeout: timeout, WriteTimeout: timeout, ErrorLog: hclog.Default().StandardLogger(nil),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return &app.Exit{Status: app.ExitFailed, Err: err}
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
