// Package lab holds what the stand-ins for the MIT 6.5840 lab's programs agree on. The programs are in two packages
// below it, so that the coordinator links no plugin loader and the hosts of plugins no etcd.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"
)

// ErrUsage starts the error for a wrong command line.
var ErrUsage = errors.New("usage")

// Main runs a program with this process's arguments, and exits if it fails.
func Main(name string, run func(args []string, logger hclog.Logger) error) {
	logger := hclog.New(&hclog.LoggerOptions{Name: name})
	err := run(os.Args[1:], logger)
	switch {
	case errors.Is(err, ErrUsage):
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case err != nil:
		logger.Error("failed", "error", err)
		os.Exit(1)
	}
}

// UntilSignalled returns a context that ends when the process is asked to, so that it can remove its files first.
func UntilSignalled() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// DefaultSocket is where the programs meet if their command lines name no socket.
func DefaultSocket() string { return fmt.Sprintf("/var/tmp/5840-mr-%d", os.Getuid()) }
