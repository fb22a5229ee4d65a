package typo

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// secretFlags take NAME=VALUE, and Sheaf never prints the value.
var secretFlags = []string{"env", "param", "cmdenv", "D", "jobconf"}

// variable matches one word that sets an environment variable, alone or joined to a flag, as in TOKEN=x or -eTOKEN=x.
var variable = lazy.Regexp(`^((?:-[-a-z]*=?)?[A-Z_][A-Z0-9_]*=)\S+$`)

// withoutSecrets returns arguments with "..." for the value of each variable. The line has a mistake, so a variable may
// follow a misspelt flag, or none.
func withoutSecrets(args []string) []string {
	shown := slices.Clone(args)
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case i > 0 && isOption(args[i-1], secretFlags...):
			shown[i] = withoutValue(arg)
		case i > 1 && isOption(args[i-2], secretFlags...) && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-"):
			shown[i] = "..." // --env NAME VALUE
		case hasValue && isOption(name, secretFlags...):
			shown[i] = name + "=" + withoutValue(value)
		case hasValue && strings.HasPrefix(arg, "-D"):
			shown[i] = withoutValue(arg)
		case !exists(arg): // A partition's directory may be DAY=1.
			shown[i] = variable().ReplaceAllString(arg, "$1...")
		}
	}
	return shown
}

func withoutValue(assignment string) string {
	return assignment[:strings.Index(assignment, "=")+1] + "..."
}
