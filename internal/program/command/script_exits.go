package command

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Status 0 does not prove that a shell ran to its end. Bash 3.2, which macOS has, exits with it after a fatal error
// such as an unbound variable, if it has `set -e` and an EXIT trap. So a shell that sends no report of its last pipeline
// has failed, unless it said that it was about to end on purpose.
//
// beforeExit and mayEnd expand to nothing in another shell, which may be given the command's functions with `export -f`.
// didNotEnd would then change a status, so it is left out of functions.
const (
	beforeExit = `${__sheaf_here+"__sheaf_exit"} `
	mayEnd     = `${__sheaf_here+"__sheaf_note"} ${__sheaf_here+"` + reportMayEnd + `"} ${__sheaf_here+"$?"} && :`
	didNotEnd  = `__sheaf_note ` + reportDidNotEnd + ` "$?"`
)

// reportExits has each statement that may end its shell say so.
func (w *rewriter) reportExits(file *syntax.File) {
	handlers := append(trapWords(file, "EXIT"), trapWords(file, "0")...)
	forked := map[*syntax.Stmt]bool{}
	// mayExit holds the builtins that run other code, and the functions whose own exits are not marked.
	mayExit := []string{"eval", "source", "."}
	var functionEnd uint
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.FuncDecl:
			if name := functionName(node); slices.Contains(handlers, name) {
				// In a trap, `exit $status` passes on the very status that was lost.
				mayExit = append(mayExit, name)
				return false
			}
			functionEnd = max(functionEnd, node.End().Offset())
		case *syntax.BinaryCmd:
			if isPipe(node) {
				forked[node.X] = true
				forked[node.Y] = true
			}
		case *syntax.Stmt:
			if !forked[node] && !node.Background {
				w.reportExit(node, mayExit, node.Pos().Offset() < functionEnd)
			}
		}
		return true
	})
}

func (w *rewriter) reportExit(stmt *syntax.Stmt, mayExit []string, inFunction bool) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	args := call.Args
	if name := firstWord(args); name == "builtin" || name == "command" {
		args = args[1:]
	}
	name := firstWord(args)
	switch {
	case name == "exit":
		w.before(call.Args[0].Pos(), beforeExit)
	case name == "exec" && len(args) > 1, slices.Contains(mayExit, name):
		w.before(stmt.Pos(), " { "+mayEnd+"; ")
		if !inFunction {
			w.after(end(stmt), " ; "+didNotEnd)
		}
		w.after(end(stmt), " ; }")
	}
}

// trapWords returns the words of the command's calls of trap for a condition, such as EXIT.
func trapWords(file *syntax.File, condition string) (all []string) {
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || firstWord(call.Args) != "trap" {
			continue
		}
		var words []string
		for _, arg := range call.Args[1:] {
			words = append(words, strings.Fields(strings.ReplaceAll(literal(arg), ";", " "))...)
		}
		if slices.Contains(words, condition) {
			all = append(all, words...)
		}
	}
	return all
}

func firstWord(args []*syntax.Word) string {
	if len(args) == 0 {
		return ""
	}
	return literal(args[0])
}

func functionName(function *syntax.FuncDecl) string {
	if function.Name == nil {
		return ""
	}
	return function.Name.Value
}
