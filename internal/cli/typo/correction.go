package typo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
)

// secretFlags take NAME=VALUE, and Sheaf never prints the value.
var secretFlags = []string{"env", "param", "cmdenv", "D", "jobconf"}

// maxCorrection is the length past which a command is no longer read, as after the shell has expanded a glob.
const maxCorrection = 600

// corrected returns an error that states a problem, and then the command with these arguments.
func corrected(problem, command string, args []string) error {
	words := []string{command}
	for i, arg := range args {
		words = append(words, quote(withoutSecret(args[:i], arg)))
	}
	text := strings.Join(words, " ")
	if len(text) > maxCorrection {
		return errors.New(problem)
	}
	return fmt.Errorf("%s\nTry: %s", problem, text)
}

// replaced is corrected, for the line with other arguments in the place of args[start:end].
func (l *line) replaced(problem string, start, end int, with ...string) error {
	return corrected(problem, l.cmd.CommandPath(), slices.Concat(l.args[:start], with, l.args[end:]))
}

// withoutSecret replaces the value in an argument that sets a variable. before are the arguments that precede it.
func withoutSecret(before []string, arg string) string {
	for _, name := range secretFlags {
		joined := strings.HasPrefix(arg, "--"+name+"=")
		follows := len(before) > 0 && (before[len(before)-1] == "--"+name || before[len(before)-1] == "-"+name)
		switch parts := strings.SplitAfter(arg, "="); {
		case joined && len(parts) > 2:
			return parts[0] + parts[1] + "..."
		case joined:
			return parts[0] + "..."
		case len(parts) > 1 && (follows || strings.HasPrefix(arg, "-D")):
			return parts[0] + "..."
		case follows:
			return "..."
		}
	}
	return arg
}

var doubleQuoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// quote writes a word for the shell. One with single quotes is easier to read in double quotes, where only ! has no escape.
func quote(word string) string {
	if strings.Contains(word, "'") && !strings.Contains(word, "!") {
		return `"` + doubleQuoteEscaper.Replace(word) + `"`
	}
	return display.ShellWord(word)
}
