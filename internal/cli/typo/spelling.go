package typo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
)

// otherNames has, for some flags, what other tools call them.
var otherNames = map[string][]string{
	"slots":     {"jobs", "parallel", "threads", "workers", "cores"},
	"overwrite": {"force"},
	"reducers":  {"num-reducers", "numReduceTasks", "partitions"},
	"key":       {"group-by", "by"},
	"then-by":   {"sort-by", "order-by"},
	"columns":   {"select"},
	"top":       {"limit"},
}

// FlagError is for cobra's SetFlagErrorFunc. It suggests flags in the place of an unknown one.
func FlagError(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	switch {
	case isUnknown && unknown.GetSpecifiedShortnames() == "":
		err = suggesting(err, "--", similarFlags(cmd, unknown.GetSpecifiedName()))
	case isUnknown: // pflag's own words have the rest of the argument, as of -eTOKEN=x.
		err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
	}
	return app.UsageError(cmd, err)
}

func suggesting(err error, dashes string, names []string) error {
	if len(names) == 0 {
		return err
	}
	var flags []string
	for _, name := range names {
		flags = append(flags, dashes+name)
	}
	return fmt.Errorf("%w\nDid you mean %s?", err, english.WordSeries(flags, "or"))
}

func similarFlags(cmd *cobra.Command, typed string) []string {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	return similar(strings.ReplaceAll(typed, "_", "-"), names)
}

// similar returns the names that start with what was typed, or that the fewest edits make of it.
// Cobra measures that only for subcommands, so each name is made one.
func similar(typed string, names []string) (found []string) {
	if len(typed) < 2 {
		return nil
	}
	all := &cobra.Command{}
	for _, name := range names {
		all.AddCommand(&cobra.Command{Use: name, SuggestFor: otherNames[name], Run: func(*cobra.Command, []string) {}})
	}
	for edits := 0; edits <= min(len(typed)/2, 2) && len(found) == 0; edits++ {
		all.SuggestionsMinimumDistance = edits
		found = all.SuggestionsFor(typed)
	}
	return found
}
