package run

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// notForPython lists the flags that say what a Python job says in its own code, each with how it does.
var notForPython = [][2]string{
	{"mapper", "map()"}, {"combiner", "group_by().aggregate()"}, {"reducer", "group_by().reduce()"},
	{"aggregate", "group_by().aggregate()"}, {"top", "group_by().top()"}, {"key", "group_by()"}, {"then-by", "group_by(then_by=)"},
	{"total-order", "sort()"}, {"columns", "select()"}, {"types", "cast()"}, {"join", "join()"}, {"on", "join()"}, {"how", "join()"},
	{"output-columns", "dicts"}, {"whole-files", "an input of type sheaf.Files"}, {"ok-exit", "try and except"},
}

// checkPythonFlags refuses the flags that do not go with the kind of program that args names.
func checkPythonFlags(cmd *cobra.Command, args []string) error {
	isPython := false
	if len(args) > 0 {
		_, _, isPython = plan.PythonJobOf(args[0])
	}
	if !isPython && cmd.Flags().Changed("python") {
		return errors.New("--python is for a Python job, as in `sheaf run job.py`: a command names its own interpreter")
	}
	for _, flag := range notForPython {
		if isPython && cmd.Flags().Changed(flag[0]) {
			return fmt.Errorf("a Python job takes no --%s: use %s in %s", flag[0], flag[1], args[0])
		}
	}
	return nil
}
