package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash tells its caller one status, but the rules need one for each program of the last pipeline that ran.
// So text is inserted into the command. Each pipeline that could be the last sets a variable to its own number as
// it starts, and each shell or subshell ends by writing that number and PIPESTATUS to a private descriptor.
// Two more passes report on other pipelines (script_earlier.go) and on early exits (script_exits.go).
// The insertions hold no newline, and leave $? and PIPESTATUS alone wherever the command reads them, so that line
// numbers, here-documents and the command's own logic are as the user wrote them. They use nothing that bash 3.2 lacks.
const (
	// reportFD is above the descriptors that scripts pick by hand. The text below has its number too.
	reportFD = 19

	beforePipeline = ` case $((__sheaf=%d)) in *) `
	afterPipeline  = ` ;; esac`
	// beforeExec reports ahead of time, with no status, since no shell will be left to do it.
	beforeExec = `builtin echo ` + reportLast + ` %d >&19; `
	sendLast   = `{ __sheaf_report ` + reportLast + ` "$__sheaf" $? "${PIPESTATUS[@]}"; } 2>/dev/null`

	// functions defines the shell functions that send reports. Each returns the status that it is given, so $? is
	// kept.
	functions = `__sheaf_here=1; ` +
		`__sheaf_report() { builtin echo "$@" >&19 || :; return "$3"; }; ` +
		`__sheaf_note() { { builtin echo "$1" "$BASH_SUBSHELL" >&19 || :; } 2>/dev/null; return "$2"; }; ` +
		`__sheaf_exit() { __sheaf_note ` + reportMayEnd + ` "$?" && :; "$@"; }; `
	// One of these serves a shell that `set -e` ends at its last pipeline. An EXIT trap makes bash 3.2 lose the status
	// of a fatal error, so it is only for a command that needs ERR for itself.
	trapErr  = `__sheaf=-1; trap 'case $-:$BASH_SUBSHELL in *e*:0) ` + sendLast + `;; esac' ERR; `
	trapExit = `__sheaf=-1; trap 'case $? in [1-9]*) ` + sendLast + `;; esac' EXIT; `
)

// wholeCommand is the scope of the outermost shell.
const wholeCommand = 0

// script is a command as bash gets it.
type script struct {
	text      string
	pipelines []pipeline
	// singleProgram is set for a single program, which needs no report. That lets bash exec it and save a fork.
	singleProgram bool
}

// pipeline is one that the script reports on.
type pipeline struct {
	// scope is the outermost shell or the subshell in which it may be the last to run.
	scope    int
	programs []program
}

type insertion struct {
	offset uint
	// order sorts the insertions at one offset, so that those of a later pass lie within those of an earlier one.
	order int
	text  string
}

type rewriter struct {
	source     string
	insertions []insertion
	pass       int
	pipelines  []pipeline
	subshells  int
	// mayBeLast holds the statements that numberLast has numbered.
	mayBeLast map[*syntax.Stmt]bool
}

func instrument(source string, file *syntax.File) *script {
	w := &rewriter{source: source, mayBeLast: map[*syntax.Stmt]bool{}}
	first := file.Stmts[0]
	if _, simple := first.Cmd.(*syntax.CallExpr); simple && len(file.Stmts) == 1 && !first.Background {
		return w.singleProgram(file)
	}
	w.reportAfter(wholeCommand, file.Stmts)
	w.pass++
	w.checkEarlier(file)
	w.pass++
	w.reportExits(file)
	trap := trapErr
	if len(trapWords(file, "ERR")) > 0 {
		trap = trapExit
	}
	return &script{text: functions + trap + w.rewritten(), pipelines: w.pipelines}
}

func (w *rewriter) singleProgram(file *syntax.File) *script {
	w.pipelines = []pipeline{{programs: []program{w.program(file.Stmts[0])}}}
	w.mayBeLast[file.Stmts[0]] = true
	w.checkEarlier(file)
	text := w.source
	if len(w.insertions) > 0 { // It has substitutions.
		text = functions + w.rewritten()
	}
	return &script{text: text, pipelines: w.pipelines, singleProgram: true}
}

func (w *rewriter) rewritten() string {
	slices.SortStableFunc(w.insertions, func(a, b insertion) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.order, b.order))
	})
	var text strings.Builder
	var copied uint
	for _, in := range w.insertions {
		text.WriteString(w.source[copied:in.offset] + in.text)
		copied = in.offset
	}
	text.WriteString(w.source[copied:])
	return text.String()
}

// before inserts text at the start of something, and after at its end.
func (w *rewriter) before(at syntax.Pos, text string) {
	w.insertions = append(w.insertions, insertion{at.Offset(), w.pass, text})
}

func (w *rewriter) after(at syntax.Pos, text string) {
	w.insertions = append(w.insertions, insertion{at.Offset(), -w.pass, text})
}

func (w *rewriter) text(node syntax.Node) string {
	return w.source[node.Pos().Offset():node.End().Offset()]
}

// reportAfter makes a scope report its last pipeline, or else that it has come to its end.
func (w *rewriter) reportAfter(scope int, body []*syntax.Stmt) {
	if last := lastInForeground(body); last != nil {
		w.numberLast(scope, last)
		w.after(end(last), " ; "+sendLast)
	} else if len(body) > 0 {
		ampersand := body[len(body)-1].Semicolon
		w.after(syntax.NewPos(ampersand.Offset()+1, 0, 0), " "+mayEnd)
	}
}

// numberLast numbers the pipelines that stmt may end with.
func (w *rewriter) numberLast(scope int, stmt *syntax.Stmt) {
	if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && !isPipe(list) {
		w.numberLast(scope, list.X)
		w.numberLast(scope, list.Y)
		return
	}
	w.mayBeLast[stmt] = true
	number := len(w.pipelines)
	w.pipelines = append(w.pipelines, pipeline{scope: scope})
	w.before(stmt.Pos(), fmt.Sprintf(beforePipeline, number))

	members := members(stmt)
	for i, member := range members {
		p := w.program(member)
		p.piped = i < len(members)-1
		if body := subshellBody(member, len(members) > 1); body != nil {
			w.subshells++
			p.scope = w.subshells
			w.reportAfter(p.scope, body)
		}
		if len(members) == 1 && p.replacesShell() {
			w.before(stmt.Pos(), fmt.Sprintf(beforeExec, number))
		}
		w.pipelines[number].programs = append(w.pipelines[number].programs, p)
	}
	for _, branch := range branches(stmt) {
		if last := lastInForeground(branch); last != nil {
			w.numberLast(scope, last)
		}
	}
	w.after(end(stmt), afterPipeline)
}

func (w *rewriter) program(stmt *syntax.Stmt) program {
	return describeProgram(w.source[stmt.Pos().Offset():end(stmt).Offset()], stmt)
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func lastInForeground(list []*syntax.Stmt) *syntax.Stmt {
	if len(list) == 0 || list[len(list)-1].Background {
		return nil
	}
	return list[len(list)-1]
}

// members splits a pipeline. A negated one stays whole, since its author asked for bash's own verdict.
func members(stmt *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) && !stmt.Negated {
		return append(members(pipe.X), members(pipe.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

func subshellBody(stmt *syntax.Stmt, piped bool) []*syntax.Stmt {
	if subshell, ok := stmt.Cmd.(*syntax.Subshell); ok && !stmt.Negated {
		return subshell.Stmts
	}
	if block, ok := stmt.Cmd.(*syntax.Block); ok && piped {
		return block.Stmts
	}
	return nil
}

// branches returns the lists that a compound command may end with. A loop has none, and counts as one program:
// a pipeline in its body may be the last to run only because `set -e` cut the loop short.
func branches(stmt *syntax.Stmt) (lists [][]*syntax.Stmt) {
	if stmt.Negated {
		return nil
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Block:
		lists = append(lists, cmd.Stmts)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			lists = append(lists, []*syntax.Stmt{cmd.Stmt})
		}
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			lists = append(lists, cmd.Then)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			if item.Op == syntax.Break { // and does not fall through
				lists = append(lists, item.Stmts)
			}
		}
	}
	return lists
}

// end is where a statement ends, before its semicolon and the bodies of its here-documents.
func end(stmt *syntax.Stmt) syntax.Pos {
	at := stmt.Pos()
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		at = end(cmd.Y)
	case *syntax.FuncDecl:
		at = end(cmd.Body)
	case *syntax.CoprocClause:
		at = end(cmd.Stmt)
	case *syntax.TimeClause:
		at = cmd.End()
		if cmd.Stmt != nil {
			at = end(cmd.Stmt)
		}
	default:
		at = cmd.End()
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Word.End().After(at) {
			at = redirect.Word.End()
		}
	}
	return at
}
