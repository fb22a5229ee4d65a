package app

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client/slurm"
)

// SlurmFlag adds --slurm to a command that runs tasks. It needs the command's PreRunE to be set.
func (a *App) SlurmFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.OnSlurm, "slurm", false, "run on every node of this Slurm allocation")
	check := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil || !a.OnSlurm {
			return err
		}
		if err := checkWithSlurm(cmd); err != nil {
			return UsageError(cmd, err)
		}
		return a.enterAllocation(cmd)
	}
}

func checkWithSlurm(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case given("cluster"):
		return errors.New("--slurm makes a cluster of its own, so it cannot go with --cluster")
	case given("detach"):
		return errors.New("--slurm cannot go with --detach, since an allocation ends with its command; sbatch itself returns at once")
	case given("slots"), given("offers"):
		return errors.New("--slurm takes each node's slots and offers from Slurm; to run fewer tasks at once, use --needs or --max-running")
	case given("shuffle") && cmd.Flag("shuffle").Value.String() == "workers":
		return errors.New("--slurm keeps map output beside the output, for the next allocation, so it cannot go with --shuffle workers")
	}
	return nil
}

func (a *App) enterAllocation(cmd *cobra.Command) (err error) {
	a.allocation, err = slurm.Enter(cmd.Context())
	needsNoNodes := cmd.Flags().Changed("dry-run") || cmd.Flags().Changed("sample")
	switch {
	case errors.Is(err, slurm.ErrOutside) && needsNoNodes:
		return nil
	case errors.Is(err, slurm.ErrOutside), errors.Is(err, slurm.ErrManyTasks):
		return fmt.Errorf("%w. Start it with:\nsbatch -N 4 --exclusive --no-kill --wrap %s", err, display.ShellWord(commandLine()))
	}
	a.Stderr.OnSlurm()
	return err
}

// commandLine is this process's, as a shell would take it.
func commandLine() string {
	words := slices.Clone(os.Args)
	for i, word := range words {
		words[i] = display.ShellWord(word)
	}
	return strings.Join(words, " ")
}
