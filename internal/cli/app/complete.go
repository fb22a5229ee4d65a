package app

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// completionTimeout keeps a cluster that is down from freezing the shell.
const completionTimeout = 3 * time.Second

func CompleteFlag(cmd *cobra.Command, complete cobra.CompletionFunc, names ...string) {
	for _, name := range names {
		if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
			panic(err)
		}
	}
}

// CompleteJob offers jobs' ids. If none matches, the shell offers files, among which are outputs.
func (a *App) CompleteJob(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	jobs, err := a.ListJobs(ctx)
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
