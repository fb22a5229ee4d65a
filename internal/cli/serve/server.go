// Package serve has the commands that run a server: coordinator and worker. It only connects their parts to flags and signals.
package serve

import (
	"errors"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
)

type Commands struct{ *app.App }

const aboutServers = "\n\nExit status: 0 asked to stop, 1 failed, 2 refused at the start."

// exitStatus turns the end of a coordinator or a worker into its exit status.
func (a Commands) exitStatus(f *serverFlags, err error) error {
	if err == nil {
		return nil
	}
	a.reportFatal(f, err)
	return &app.Exit{Status: a.FailureStatus()}
}

// reportFatal says why a server ends, in the form of its log.
func (a Commands) reportFatal(f *serverFlags, err error) {
	if f.logJSON {
		f.logger().Error("cannot go on", "error", err)
	} else {
		a.Stderr.Error(err)
	}
}

type logLevel hclog.Level

func (l *logLevel) Type() string   { return "level" }
func (l *logLevel) String() string { return hclog.Level(*l).String() }

func (l *logLevel) Set(text string) error {
	*l = logLevel(hclog.LevelFromString(text))
	if hclog.Level(*l) == hclog.NoLevel {
		return errors.New("want debug, info, warn or error")
	}
	return nil
}

// serverFlags say how a coordinator or a worker is monitored: its metrics and its log.
type serverFlags struct {
	metricsAddr flagtype.NonEmpty
	logLevel    logLevel
	logJSON     bool
}

func (f *serverFlags) register(cmd *cobra.Command) {
	f.logLevel = logLevel(hclog.Info)
	cmd.Flags().Var(&f.metricsAddr, "metrics-addr", "serve /metrics, /healthz and /readyz on\n`HOST:PORT`, to anyone and without TLS")
	cmd.Flags().BoolVar(&f.logJSON, "log-json", false, "log one JSON object a line")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "metrics-addr")
	cmd.Flags().Var(&f.logLevel, "log-level", "log from `LEVEL` up: debug, info, warn or error\n")
	app.CompleteFlag(cmd, cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp), "log-level")
}

func (f *serverFlags) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: hclog.Level(f.logLevel), JSONFormat: f.logJSON})
}
