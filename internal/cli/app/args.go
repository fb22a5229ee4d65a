package app

import (
	"fmt"

	"github.com/spf13/cobra"
)

// RefuseUnknownSubcommands is for a command that only holds others. Left to cobra, a typo would print the help and succeed.
func RefuseUnknownSubcommands(group *cobra.Command) {
	group.Args = Takes(0, 0)
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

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
