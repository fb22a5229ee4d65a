package typo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
)

// maxCorrection is the length past which a command is no longer read, as after the shell has expanded a glob.
const maxCorrection = 600

// corrected returns an error that states a problem, and then the command with these arguments.
func corrected(problem, command string, args []string) error {
	words := []string{command}
	for _, arg := range withoutSecrets(args) {
		words = append(words, quote(arg))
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

var doubleQuoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// quote writes a word for the shell. One with single quotes is easier to read in double quotes, where only ! has no escape.
func quote(word string) string {
	if strings.Contains(word, "'") && !strings.Contains(word, "!") {
		return `"` + doubleQuoteEscaper.Replace(word) + `"`
	}
	return display.ShellWord(word)
}
