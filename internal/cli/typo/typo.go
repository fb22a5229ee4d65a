// Package typo explains mistakes on the command line that the parser of flags would take for something else, as it takes
// `--mapper cut -f1` for a mapper and the pipeline file "1". Where it can, it prints the command as it was meant.
// It never runs a corrected command.
package typo

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
)

// Check refuses a command line with a known mistake. args are those after the program's name.
func Check(root *cobra.Command, args []string) error {
	cmd, rest, err := root.Find(args)
	if err != nil {
		return checkMissingRun(args)
	}
	if cmd.DisableFlagParsing {
		return nil
	}
	l := newLine(cmd, rest)
	for _, check := range []func() error{l.checkFlags, l.checkQuotes, l.checkOperands, l.checkInputs} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// A line is the arguments of one command, as they were typed.
type line struct {
	cmd   *cobra.Command
	args  []string
	items []item
}

// An item is an operand, or a flag with its value. It is args[start:end].
type item struct {
	start, end int
	isOperand  bool
	// flag is nil for an operand, and for a flag that the command does not have.
	flag  *pflag.Flag
	value string
}

// newLine groups arguments as pflag will, but goes on after an unknown flag. It leaves out all that follows "--".
func newLine(cmd *cobra.Command, args []string) *line {
	cmd.InitDefaultHelpFlag()
	l := &line{cmd: cmd, args: args}
	for at := 0; at < len(args) && args[at] != "--"; {
		it := item{start: at, end: at + 1}
		var hasValue bool
		switch arg := args[at]; {
		case strings.HasPrefix(arg, "--"):
			var name string
			name, it.value, hasValue = strings.Cut(arg[2:], "=")
			it.flag = cmd.Flags().Lookup(name)
		case strings.HasPrefix(arg, "-") && arg != "-":
			letters := arg[1:]
			it.flag = cmd.Flags().ShorthandLookup(letters[:1])
			for it.isSwitch() && len(letters) > 1 && letters[1] != '=' { // Of -qi, only the last can have a value.
				letters = letters[1:]
				it.flag = cmd.Flags().ShorthandLookup(letters[:1])
			}
			it.value = strings.TrimPrefix(letters[1:], "=")
			hasValue = len(letters) > 1
		default:
			it.isOperand = true
			it.value = arg
		}
		if it.flag != nil && !it.isSwitch() && !hasValue && it.end < len(args) {
			it.value = args[it.end]
			it.end++
		}
		l.items = append(l.items, it)
		at = it.end
	}
	return l
}

// is reports whether the item is the flag of this name.
func (it item) is(name string) bool { return it.flag != nil && it.flag.Name == name }

// isSwitch reports whether the item is a flag that needs no value.
func (it item) isSwitch() bool { return it.flag != nil && it.flag.NoOptDefVal != "" }

// placeholder is what the help calls the value of a flag, such as COMMAND.
func (it item) placeholder() string {
	if it.flag == nil {
		return ""
	}
	name, _ := pflag.UnquoteUsage(it.flag)
	return name
}

// checkFlags refuses what was meant as a flag, but would be read as another flag, as a value or as an operand.
func (l *line) checkFlags() error {
	for _, it := range l.items {
		typed, _, _ := strings.Cut(l.args[it.start], "=")
		next, _, _ := strings.Cut(it.value, "=")
		var err error
		switch {
		case strings.HasPrefix(typed, "-") && l.cmd.Flags().Lookup(typed[1:]) != nil: // -overwrite would be -o verwrite.
			err = fmt.Errorf("%s needs two dashes: -%[1]s", typed)
		case it.end-it.start == 2 && strings.HasPrefix(next, "--") && l.cmd.Flags().Lookup(next[2:]) != nil:
			err = fmt.Errorf("%s has no value, since %s follows it", typed, next)
		case strings.ContainsAny(typed, "–—") && l.cmd.Flags().Lookup(strings.TrimLeft(typed, "-–—")) != nil:
			err = fmt.Errorf("%s has a typographic dash, as text that is copied from a page may: type it again", typed)
		case it.placeholder() == "COMMAND" && (strings.HasPrefix(it.value, "“") || strings.HasPrefix(it.value, "‘")):
			err = fmt.Errorf("%s has typographic quotes, which the shell does not take for quotes: type them again", typed)
		}
		if err != nil {
			return app.UsageError(l.cmd, err)
		}
	}
	return nil
}
