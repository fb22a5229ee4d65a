package typo

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

var (
	// secretFlags take NAME=VALUE, and Sheaf never prints the value.
	secretFlags = []string{"env", "param", "cmdenv", "D", "jobconf"}
	// publicFlags take values that may look the same, and are no secret. awk's -v is among them.
	publicFlags = []string{
		"i", "input", "o", "output", "join", "on", "aggregate", "types", "needs", "offers", "header-lines", "name",
		"mapper", "combiner", "reducer", "v",
	}
)

// assignment matches the start of a word that gives a name a value, as in TOKEN=x or -Da.b=x.
var assignment = lazy.Regexp(`^-?[\w.]+=`)

// withoutSecrets returns arguments with "..." for each value that may be a secret. The line has a mistake, so a secret
// may follow a misspelt flag, or none.
func withoutSecrets(args []string) []string {
	shown := slices.Clone(args)
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch {
		case i > 0 && isOption(args[i-1], secretFlags...):
			shown[i] = withoutValue(arg)
		case i > 1 && isOption(args[i-2], secretFlags...) && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-"):
			shown[i] = "..." // --env NAME VALUE
		case i > 0 && isOption(args[i-1], publicFlags...), isOption(name, publicFlags...), exists(arg):
		case isOption(name, secretFlags...) && value != "", strings.HasPrefix(name, "-") && assignment().MatchString(value):
			shown[i] = name + "=" + withoutValue(value)
		case assignment().MatchString(arg):
			shown[i] = withoutValue(arg)
		}
	}
	return shown
}

func withoutValue(word string) string {
	return word[:strings.Index(word, "=")+1] + "..."
}
