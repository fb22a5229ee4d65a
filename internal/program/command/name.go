package command

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// interpreters run a script that their arguments name.
var interpreters = regexp.MustCompile(`^((python|pypy|perl|ruby|php|lua)[0-9.]*|node|java|julia|Rscript|[gmn]?awk|sed)$`)

// scriptFile matches a path with a suffix, and hardly any code that is given in its place.
var scriptFile = regexp.MustCompile(`^[\w./+-]*\w\.[A-Za-z]+$`)

// Name returns what to call a step that has these commands, some of which may be "". That is the first one that does
// more than copy its input, without the words that only start its programs: `TZ=UTC nice python3 -u bin/map.py -x` is
// called `map.py -x`. So jobs that start alike can be told apart, and the values of their variables are not shown.
func Name(commands ...string) (name string) {
	for _, text := range commands {
		if text == "" {
			continue
		}
		if name = withoutLaunchers(text); name != "cat" {
			break
		}
	}
	return name
}

func withoutLaunchers(text string) string {
	file, err := parse(text)
	if err != nil {
		return text // Hadoop's commands need not be bash.
	}
	var name strings.Builder
	var copied uint
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Pos().Offset() < copied {
			continue
		}
		var words []string
		for _, arg := range call.Args {
			words = append(words, literal(arg))
		}
		at := programIndex(words)
		name.WriteString(text[copied:call.Pos().Offset()])
		copied = call.Args[at].Pos().Offset()
		if words[at] != "" {
			name.WriteString(path.Base(words[at]))
			copied = call.Args[at].End().Offset()
		}
	}
	return name.String() + text[copied:]
}

// programIndex finds the word of a call that names the program which does the work.
func programIndex(words []string) (at int) {
	for {
		next := at + 1
		for next < len(words) && wrapperArgument.MatchString(words[next]) {
			next++
		}
		if next == len(words) || !launches(words[at], words[next]) {
			return at
		}
		at = next
	}
}

// launches reports whether a program only starts the one that its first operand names.
func launches(program, operand string) bool {
	switch {
	case slices.Contains(wrappers, path.Base(program)):
		return true
	case isInterpreter(program):
		return scriptFile.MatchString(operand)
	}
	return path.Ext(program) == ".sh" && isInterpreter(operand) // A script that sets up an environment, as mrjob's does.
}

func isInterpreter(program string) bool {
	base := path.Base(program)
	return slices.Contains(shells, base) || interpreters.MatchString(base)
}
