package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// completionTimeout keeps a cluster that is down from freezing the shell.
const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, complete cobra.CompletionFunc, names ...string) {
	for _, name := range names {
		if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
			panic(err)
		}
	}
}

// completeProgram offers the built-in jobs. If none matches, the shell offers files.
func completeProgram(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for _, name := range builtinNames() {
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// completeJob offers jobs' ids. If none matches, the shell offers files, among which are outputs.
func (a *app) completeJob(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	jobs, err := a.listJobs(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var ids []cobra.Completion
	for _, job := range jobs {
		if strings.HasPrefix(job.Id, typed) {
			ids = append(ids, cobra.CompletionWithDesc(job.Id, terminal.Escape(job.State.Label()+": "+job.Name)))
		}
	}
	return ids, cobra.ShellCompDirectiveDefault
}
