package app

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// RefuseUnknownSubcommands is for a command that only holds others. Left to cobra, a typo would print the help and succeed.
func RefuseUnknownSubcommands(group *cobra.Command) {
	group.SuggestionsMinimumDistance = 2
	group.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		err := fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath())
		if names := cmd.SuggestionsFor(args[0]); len(names) > 0 {
			err = fmt.Errorf("%w\nDid you mean %s?", err, english.WordSeries(names, "or"))
		}
		return UsageError(cmd, err)
	}
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// UsageError adds a pointer to the command's help.
func UsageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee `%s --help`.", err, cmd.CommandPath()) //nolint:revive,staticcheck // it is read, not wrapped
}

// Takes checks how many arguments a command has.
func Takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return UsageError(cmd, fmt.Errorf("usage: %s", cmd.UseLine()))
		case len(args) > most:
			return UsageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

// TakesJob sets up a command whose first argument is a JOB: its help, its arguments, their completion and --cluster.
func (a *App) TakesJob(cmd *cobra.Command, least, most int) {
	cmd.Long += "\nJOB is a job's id or its output directory."
	cmd.Args = Takes(least, most)
	cmd.ValidArgsFunction = a.completeJob
	a.ClusterFlag(cmd, "client")
}

// completionTimeout keeps a cluster that is down from freezing the shell.
const completionTimeout = 3 * time.Second

// CompleteFlag says how a shell completes the values of the named flags.
func CompleteFlag(cmd *cobra.Command, complete cobra.CompletionFunc, names ...string) {
	for _, name := range names {
		if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
			panic(err)
		}
	}
}

// completeJob offers jobs' ids. If none matches, the shell offers files, among which are outputs.
func (a *App) completeJob(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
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
