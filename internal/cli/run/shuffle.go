package run

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
)

// shuffleFlag is --shuffle.
type shuffleFlag string

func (s *shuffleFlag) Type() string   { return "string" }
func (s *shuffleFlag) String() string { return string(*s) }

func (s *shuffleFlag) Set(name string) error {
	if name != "shared" && name != "workers" {
		return errors.New("want shared or workers")
	}
	*s = shuffleFlag(name)
	return nil
}

func (s *shuffleFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(s, "shuffle", "on a cluster, keep map output in `PLACE`: workers\n(the default), or shared, beside the output")
	app.CompleteFlag(cmd, cobra.FixedCompletions([]string{"shared", "workers"}, cobra.ShellCompDirectiveNoFileComp), "shuffle")
}
