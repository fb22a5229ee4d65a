package scan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// What well-known programs do with their arguments.
var (
	// wrappers run a program that follows their own arguments.
	wrappers = []string{"command", "env", "exec", "ionice", "nice", "nohup", "parallel", "stdbuf", "time", "timeout", "xargs"}
	// wrapperArgument matches an option, a number or duration, an assignment, and xargs's {}.
	wrapperArgument = lazy.Regexp(`(?s)^(-.*|[0-9.]+[smhd]?|\w+=.*|\{\})$`)
	// scriptByOption matches the programs that are given a script with -f.
	scriptByOption = lazy.Regexp(`^([gmn]?awk|g?sed|jq)$`)
	// patternFirst matches those whose first operand is a pattern or a program's text, unless -f names a file of them.
	patternFirst = lazy.Regexp(`^([gmn]?awk|g?sed|jq|[a-z]*grep|rg)$`)
	// patternOption matches their options that give the pattern, and countOption those that are followed by a number.
	patternOption = lazy.Regexp(`^(-[a-zA-Z]*f|-e|--(file|regexp|expression)\b.*)$`)
	countOption   = lazy.Regexp(`^-[a-z]*[ABCm]$`)
	// readNoOperand take paths without reading the files.
	readNoOperand = []string{"[", "basename", "dirname", "echo", "printf", "test", "tr"}
	// changeEveryOperand and changeLastOperand make, change or remove files.
	changeEveryOperand = []string{"mkdir", "mkfifo", "mv", "rm", "rmdir", "touch", "truncate"}
	changeLastOperand  = []string{"cp", "install", "ln"}
	outputOption       = lazy.Regexp(`^(-o|--out(put)?(-file)?|--log-?file|of|flock)$`)
	// makeNoFile are programs that create no file, so a script that runs after them must have been shipped.
	makeNoFile = []string{":", "echo", "printf", "read", "set", "shopt", "sleep", "trap", "true", "ulimit", "umask", "unset"}
)

// call classifies the words of a simple command.
func (sh *shellScanner) call(call *syntax.CallExpr) {
	args := sh.valuesOf(call.Args)
	kinds := kindsOf(args)
	besideStdin := slices.Contains(args, "-") || slices.Contains(args, "/dev/stdin")
	for i, word := range call.Args {
		kinds[i].besideStdin = kinds[i].besideStdin || besideStdin || sh.kinds[word].besideStdin
		sh.setKinds(word, wordKind{role: Read, besideStdin: kinds[i].besideStdin})
		sh.kinds[word] = kinds[i]
	}
	if at := programAt(args); at < len(args) {
		sh.noteEffects(filepath.Base(args[at]), args[at+1:])
	}
}

func (sh *shellScanner) valuesOf(words []*syntax.Word) []string {
	values := make([]string, len(words))
	for i, word := range words {
		values[i] = sh.value(word)
	}
	return values
}

// programAt returns the index of the program that any wrappers run, or len(args).
func programAt(args []string) int {
	for i, arg := range args {
		if !slices.Contains(wrappers, filepath.Base(arg)) && (i == 0 || !wrapperArgument().MatchString(arg)) {
			return i
		}
	}
	return len(args)
}

func kindsOf(args []string) []wordKind {
	kinds := make([]wordKind, len(args))
	at := programAt(args)
	for i, arg := range args {
		switch {
		case i == at || i < at && slices.Contains(wrappers, filepath.Base(arg)):
			kinds[i] = wordKind{role: Quoted, program: true}
		case i > at && slices.Contains(readNoOperand, args[at]):
			kinds[i] = wordKind{role: Tested}
		default:
			kinds[i] = wordKind{role: Read}
		}
	}
	if at < len(args) {
		markPattern(args[at], args[at+1:], kinds[at+1:])
		markScript(args[at], args[at+1:], kinds[at+1:])
	}
	return kinds
}

// markPattern keeps `grep log` from seeming to read a file of that name.
func markPattern(program string, args []string, kinds []wordKind) {
	if !patternFirst().MatchString(filepath.Base(program)) {
		return
	}
	isAwk := strings.HasSuffix(program, "awk")
	hasPattern := slices.ContainsFunc(args, patternOption().MatchString)
	previous := ""
	for i, arg := range args {
		switch {
		case previous == "-e":
			kinds[i].role = Quoted
		case isAwk && (previous == "-v" || previous == "-F"):
			kinds[i].besideStdin = true // It is no operand, so it does not take the place of stdin.
		case strings.HasPrefix(arg, "-") || countOption().MatchString(previous):
		case !hasPattern:
			kinds[i].role = Quoted
			hasPattern = true
		}
		previous = arg
	}
}

// The options of an interpreter that are followed by a program's text, and those that are followed by another value.
var (
	inlineOption = map[language]func() *regexp.Regexp{
		shell:  lazy.Regexp(`^-[a-z]*c$`),
		python: lazy.Regexp(`^-[a-zA-Z]*c$`),
		other:  lazy.Regexp(`^(-[^-IMmr]*[eE]|--eval)$`), // not perl -MEncode or ruby -rdate
	}
	valueOption = lazy.Regexp(`^(-[a-z]*o|-[WXIr]|-cp|-jar)$`)
)

// markScript finds the script, module or program text among an interpreter's arguments.
func markScript(program string, args []string, kinds []wordKind) {
	if scriptByOption().MatchString(filepath.Base(program)) {
		for i := 1; i < len(args); i++ {
			if args[i-1] == "-f" {
				kinds[i] = wordKind{role: Code, lang: other}
			}
		}
		return
	}
	lang := languageOf(program)
	if lang == undecided {
		return
	}
	previous := ""
	for i, arg := range args {
		switch {
		case inlineOption[lang]().MatchString(previous):
			kinds[i] = wordKind{inline: true, lang: lang}
		case lang == python && previous == "-m":
			kinds[i] = wordKind{module: true}
		case arg == "-":
		case strings.HasPrefix(arg, "-") || valueOption().MatchString(previous):
			previous = arg
			continue
		default:
			kinds[i] = wordKind{role: Code, lang: lang}
		}
		return
	}
}

// noteEffects records what a program writes, and where cd goes.
func (sh *shellScanner) noteEffects(program string, args []string) {
	previous := program
	for i, arg := range args {
		option, value, _ := strings.Cut(arg, "=")
		switch {
		case program == "cd":
			sh.addDir(sh.from, arg)
			sh.values["PWD"] = arg
		case program == "tee":
			sh.written(sh.from, arg)
		case outputOption().MatchString(option):
			sh.changed(value)
		case outputOption().MatchString(previous),
			slices.Contains(changeEveryOperand, program),
			slices.Contains(changeLastOperand, program) && i == len(args)-1:
			sh.changed(arg)
		}
		previous = arg
	}
}

// changed records a file that may be read before it is changed. So a relative one is still shipped.
func (sh *shellScanner) changed(path string) {
	if filepath.IsAbs(path) {
		sh.written(sh.from, path)
	}
}

// needed implements Uses.Needed. It stops at the first statement that could make a file, or decide whether one is run.
func (sh *shellScanner) needed(stmts []*syntax.Stmt) (paths []string) {
	for len(stmts) > 0 {
		stmt := stmts[0]
		stmts = stmts[1:]
		if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt {
			stmts = append([]*syntax.Stmt{list.X, list.Y}, stmts...)
			continue
		}
		for _, call := range pipelineOf(stmt) {
			paths = append(paths, relativeCode(sh.valuesOf(call.Args))...)
		}
		if !sh.makesNoFile(stmt) {
			break
		}
	}
	return paths
}

// pipelineOf returns the simple commands that a statement starts at once.
func pipelineOf(stmt *syntax.Stmt) []*syntax.CallExpr {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return []*syntax.CallExpr{cmd}
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return append(pipelineOf(cmd.X), pipelineOf(cmd.Y)...)
		}
	}
	return nil
}

func (sh *shellScanner) makesNoFile(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.DeclClause:
		return true
	case *syntax.CallExpr:
		return len(cmd.Args) == 0 || slices.Contains(makeNoFile, sh.value(cmd.Args[0]))
	}
	return false
}

// plainPath matches a path with a directory, and not the program text or class path that an unknown option may take.
var plainPath = lazy.Regexp(`^[\pL\pN_.+-]*(/[\pL\pN_.+-]+)+$`)

// relativeCode returns the relative paths of a simple command's program and script.
func relativeCode(args []string) (paths []string) {
	for i, p := range kindsOf(args) {
		arg := args[i]
		isProgram := p.program && strings.Contains(arg, "/")
		isScript := p.role == Code && arg != "-" &&
			(args[i-1] == "-f" || plainPath().MatchString(arg) || languageBySuffix[filepath.Ext(arg)] != undecided)
		if (isProgram || isScript) && couldBePath(arg) && !filepath.IsAbs(arg) {
			paths = append(paths, filepath.Clean(arg))
		}
	}
	return paths
}
