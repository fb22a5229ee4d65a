package serve

import (
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client/slurm"
)

// SlurmWorker is what --slurm has srun start on each node.
func (a Commands) SlurmWorker() *cobra.Command {
	return &cobra.Command{
		Use:    slurm.WorkerCommand,
		Short:  "Run tasks for `sheaf run --slurm`, which starts this itself",
		Hidden: true,
		Args:   app.Takes(0, 0),
		RunE:   func(cmd *cobra.Command, _ []string) error { return slurm.Work(cmd.Context()) },
	}
}
