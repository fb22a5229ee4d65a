package typo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
)

// checkQuotes refuses a command that the shell has cut into words: a bare program, followed by what Sheaf has no use for.
func (l *line) checkQuotes() error {
	for i, it := range l.items {
		ofEach := l.cmd.Name() == "each" && it.isOperand && !l.isData(it.value)
		if it.placeholder() != "COMMAND" && !ofEach {
			continue
		}
		end := it.end
		for _, next := range l.items[i+1:] {
			ofGrep := end == it.end && isOptionOfGrep(it.value, next)
			if !ofGrep && !l.isForeign(next, end > it.end) {
				break
			}
			end = next.end
		}
		switch words := append([]string{it.value}, l.args[it.end:end]...); {
		case end == it.end || strings.ContainsAny(it.value, " \t\n"):
		case ofEach:
			return l.replaced(`the command needs single quotes around all of it, and "$1" for the file`, it.start, end, eachCommand(words))
		default:
			flag := "--" + it.flag.Name
			problem := needsQuotes(flag, it.value)
			if l.isData(words[1]) && !l.hasInput() {
				problem += fmt.Sprintf(". Or, if %s is the input, write -i before it", words[1])
			}
			return l.replaced(problem, it.start, end, flag, joinWords(words))
		}
		if ofEach {
			break // Any later operand is not the command.
		}
	}
	return nil
}

func needsQuotes(flag, program string) string {
	return fmt.Sprintf("%s got only %q, since a command of several words needs quotes", flag, program)
}

// isForeign reports whether an item is likelier to be an argument of the user's program than of Sheaf.
// afterForeign says that the one before it is.
func (l *line) isForeign(it item, afterForeign bool) bool {
	switch name, isLong := strings.CutPrefix(l.args[it.start], "--"); {
	case it.is("pipeline"): // It cannot go with a command, and cut, awk and sed have a -f too.
		return !isLong && !isPipelineFile(it.value)
	case it.flag == nil && isLong:
		name, _, _ = strings.Cut(name, "=")
		return afterForeign || len(similarFlags(l.cmd, name)) == 0
	}
	return it.flag == nil
}

// isOptionOfGrep reports whether the item after a program is grep's -i or -o. A grep with no pattern cannot be meant.
func isOptionOfGrep(program string, it item) bool {
	return program == "grep" && (it.is("input") || it.is("output")) && !exists(it.value)
}

func joinWords(words []string) string {
	var quoted []string
	for _, word := range withoutSecrets(words) {
		quoted = append(quoted, display.ShellWord(word))
	}
	return strings.Join(quoted, " ")
}

// eachCommand puts back the "$1" and "$2" that the user's shell has replaced with nothing.
func eachCommand(words []string) string {
	if !slices.Contains(words, "") {
		words = append(words, "")
	}
	var quoted []string
	parameter := `"$1"`
	for _, word := range withoutSecrets(words) {
		if word != "" {
			quoted = append(quoted, display.ShellWord(word))
			continue
		}
		quoted = append(quoted, parameter)
		parameter = `"$2"`
	}
	return strings.Join(quoted, " ")
}
