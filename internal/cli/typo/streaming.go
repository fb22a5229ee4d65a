package typo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/compat/hadoop"
)

// StreamingError adds the likely mistake, if it finds one, to the refusal of Hadoop Streaming's arguments.
// The user typed command, and then args.
func StreamingError(err error, command string, args []string) error {
	stray, isStray := errors.AsType[*hadoop.ArgumentError](err)
	read := args
	if isStray {
		read = args[:stray.Index+1]
	}
	// An unknown option is not always a stray word, since -input takes it for a path.
	for _, arg := range read {
		const longestOfPrograms = len("-rnk")
		if strings.HasPrefix(arg, "-") && len(arg) > longestOfPrograms && !isOption(arg, hadoop.OptionNames()...) {
			if names := similar(strings.TrimLeft(arg, "-"), hadoop.OptionNames()); len(names) > 0 {
				return suggesting(err, "-", names)
			}
		}
	}
	if !isStray || stray.Index < 2 || !isOption(args[stray.Index-2], "mapper", "combiner", "reducer") {
		return err
	}
	start, end := stray.Index-1, stray.Index
	for end < len(args) && !isOption(args[end], hadoop.OptionNames()...) {
		end++
	}
	problem := fmt.Sprintf("%v: %s", err, needsQuotes(args[start-1], args[start]))
	return corrected(problem, command, slices.Concat(args[:start], []string{joinWords(args[start:end])}, args[end:]))
}

func isOption(arg string, names ...string) bool {
	return strings.HasPrefix(arg, "-") && slices.Contains(names, strings.TrimLeft(arg, "-"))
}
