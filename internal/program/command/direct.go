package command

import "strings"

// Direct returns a command that is one program and its arguments, none of which a shell interprets. Messages call it
// text. It keeps the locale, and accepts alone decides which statuses mean success.
func Direct(text string, argv []string, accepts func(status int) bool) *Command {
	// The shell only tells the watchdog of the session, and then becomes the program.
	source := "exec -- " + Quote(argv...)
	only := []pipeline{{programs: []program{{names: argv[:1]}}}}
	return &Command{text: text, accepts: accepts, script: &script{text: source, pipelines: only, singleProgram: true}}
}

// Quote writes words so that a shell takes each as it is.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
