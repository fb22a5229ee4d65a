package app

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables" // It fills format.Tables.
)

// ChoiceFlag adds a flag whose value is one of a few words.
func ChoiceFlag(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	cmd.Flags().Var(choice{value, words}, name, usage)
	CompleteFlag(cmd, Words(words...), name)
}

// FormatFlag adds a flag that names a format of tables. The names take the place of %s in usage.
func FormatFlag(cmd *cobra.Command, value *string, name, usage string) {
	names := format.TableNames()
	cmd.Flags().Var(formatChoice{choice{value, names}}, name, fmt.Sprintf(usage, english.WordSeries(names, "or")))
	CompleteFlag(cmd, Words(names...), name)
}

// A formatChoice also takes a format that is not listed.
type formatChoice struct{ choice }

func (c formatChoice) Set(word string) error {
	if format.TableNamed(word) == nil {
		return c.choice.Set(word)
	}
	*c.value = word
	return nil
}

// Words completes a flag's value with these words, and never with a file.
func Words(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

type choice struct {
	value *string
	words []string
}

func (c choice) Type() string   { return "string" }
func (c choice) String() string { return *c.value }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("want " + english.WordSeries(c.words, "or"))
	}
	*c.value = word
	return nil
}
