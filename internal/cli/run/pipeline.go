package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client/pipeline"
)

// loadPipeline reads the file of -f, if there is one, and sets the flags that it names and the command line does not.
func (f *runFlags) loadPipeline(cmd *cobra.Command, args []string) (err error) {
	if f.pipelinePath == "" {
		return nil
	}
	flags := cmd.Flags()
	if len(args) > 0 {
		return app.UsageError(cmd, errors.New("-f takes the place of a program: name that in a step, and give each input its own -i"))
	}
	for _, name := range []string{"mapper", "combiner", "reducer", "aggregate", "key", "then-by", "total-order", "ok-exit"} {
		if flags.Changed(name) {
			return app.UsageError(cmd, fmt.Errorf("--%s belongs to one step: with -f, set it in the file", name))
		}
	}
	if f.pipeline, err = pipeline.Load(string(f.pipelinePath)); err != nil {
		return err
	}
	overridden := func(flag pipeline.Flag) bool {
		switch flag.Name {
		case "input", "input-list":
			return flags.Changed("input") || flags.Changed("input-list")
		case "output":
			return flags.Changed("output") || flags.Changed("sample")
		}
		return flags.Changed(flag.Name)
	}
	for _, flag := range slices.DeleteFunc(f.pipeline.Flags, overridden) {
		if err := flags.Lookup(flag.Name).Value.Set(flag.Value); err != nil {
			return fmt.Errorf("%s: %q: %w", flag.Position, flag.Name, err)
		}
	}
	return nil
}
