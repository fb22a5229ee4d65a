package command

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// program is one member of a pipeline.
type program struct {
	// label is its source, shortened for a message.
	label string
	// names holds any wrappers and then the program that they run, as far as the source tells.
	names []string
	// shellScript is the file that it runs, if it is a shell.
	shellScript string
	// mayNotStart is set if a redirection, an expansion or the search for a sourced file can fail, for which bash itself gives status 1.
	mayNotStart bool
	// piped is set if the next member reads its output.
	piped bool
	// scope numbers the subshell that this member is. For any other member it is wholeCommand.
	scope int
	// compound is set for a function, loop or group of commands, outside the last pipeline.
	compound bool
	// mayFail is set outside the last pipeline if stderr is discarded, which shows that the author expects failures.
	mayFail bool
}

// wrappers run the program that follows their own arguments, and pass its status on.
var wrappers = []string{"command", "env", "exec", "ionice", "nice", "nohup", "stdbuf", "time", "timeout"}

// shells are the interpreters whose scripts break if their lines end in CRLF.
var shells = []string{"bash", "dash", "ksh", "sh", "zsh"}

// wrapperArgument matches an option, a number or duration, and an assignment.
var wrapperArgument = regexp.MustCompile(`^(-.*|[0-9.]+[smhd]?|\w+=.*)$`)

// greps exit with 1 if they find no match, and with more after an error.
var greps = regexp.MustCompile(`^((z|bz|xz|lz|zstd|g)?[ef]?grep|rgrep|pcre2?grep|ugrep|rg)$`)

// predicates are programs whose status 1 means "no", "different" or "zero", which a later statement may act on. "-v"
// stands for `command -v`, and a sourced file has the status of its last command.
var predicates = []string{"-v", ".", "[", "cmp", "diff", "expr", "pgrep", "read", "source", "test", "type", "which"}

func describeProgram(source string, stmt *syntax.Stmt) program {
	const maxLabel = 60
	p := program{label: strings.Join(strings.Fields(source), " "), mayNotStart: len(stmt.Redirs) > 0}
	if label := []rune(p.label); len(label) > maxLabel {
		p.label = string(label[:maxLabel]) + "..."
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated {
		return p
	}
	for node := range syntax.Preorder(call) {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.ArithmExp:
			p.mayNotStart = true
		}
	}
	for _, arg := range call.Args {
		word := literal(arg)
		if len(p.names) > 0 && wrapperArgument.MatchString(word) && word != "-v" { // command -v runs nothing
			continue
		}
		if slices.Contains(shells, path.Base(p.name())) {
			p.shellScript = word
			break
		}
		p.names = append(p.names, word)
		if base := path.Base(word); !slices.Contains(wrappers, base) && !slices.Contains(shells, base) {
			break
		}
	}
	if p.name() == "source" || p.name() == "." {
		p.mayNotStart = true
	}
	return p
}

// name is the program as it was written, or "" if that is not known.
func (p program) name() string {
	if len(p.names) == 0 {
		return ""
	}
	return p.names[len(p.names)-1]
}

func (p program) isGrep() bool { return greps.MatchString(path.Base(p.name())) }

func (p program) isPredicate() bool {
	return p.compound || slices.Contains(predicates, path.Base(p.name()))
}

func (p program) replacesShell() bool { return len(p.names) > 1 && p.names[0] == "exec" }
