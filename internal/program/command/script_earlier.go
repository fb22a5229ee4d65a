package command

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash forgets the status of `crash.py >tmp; sort tmp` and of `join <(crash.py) b`, and the result is silently wrong.
// So every pipeline that is not the last reports too, unless the command itself looks at its status.
const sendEarlier = `{ __sheaf_report ` + reportEarlier + ` %d $? "${PIPESTATUS[@]}"; } 2>/dev/null`

// uncheckedBuiltins have a status that is a test's result, or run too often in loops to be worth a report.
var uncheckedBuiltins = strings.Fields(`: [ alias break builtin continue disown echo eval exec exit false getopts hash
	jobs kill mapfile printf read readarray return set shift shopt test trap true type ulimit umask unalias unset wait`)

var (
	// readsStatus matches $? and PIPESTATUS, and also $_, which a report would change.
	readsStatus = regexp.MustCompile(`\$\{?(\?|_\b)|PIPESTATUS`)
	// namesJobs matches commands that would notice a subshell around a program in the background.
	namesJobs = regexp.MustCompile(`\$\{?!|\b(jobs|kill|disown)\b|<&|/dev/(stdin|fd)`)
)

// A checker inserts the reports of pipelines that are not the last.
type checker struct {
	*rewriter
	// functions holds the source of each function. Its body is left alone, since its status may be a test's result.
	functions map[string]string
	// checksBackground is set if the command waits for what it puts in the background.
	checksBackground bool
	// substitutions counts the $(…), <(…) and >(…) that enclose the current node.
	substitutions int
}

func (w *rewriter) checkEarlier(file *syntax.File) {
	c := &checker{rewriter: w, functions: map[string]string{}}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			c.functions[functionName(node)] = w.text(node)
		case *syntax.CallExpr:
			if turnsErrexitOff(node) {
				return
			}
			if firstWord(node.Args) == "wait" {
				c.checksBackground = !namesJobs.MatchString(w.source)
			}
		}
	}
	c.list(file.Stmts)
}

// turnsErrexitOff recognises `set +e`, by which an author asks to go on after failures.
func turnsErrexitOff(call *syntax.CallExpr) bool {
	if firstWord(call.Args) != "set" {
		return false
	}
	previous := ""
	for _, arg := range call.Args[1:] {
		word := literal(arg)
		if strings.HasPrefix(word, "+") && strings.Contains(word, "e") || previous == "+o" && word == "errexit" {
			return true
		}
		previous = word
	}
	return false
}

func (c *checker) list(stmts []*syntax.Stmt) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) && c.handlesStatus(stmts[i+1]) {
			c.tested(stmt)
		} else if !stmt.Background || c.checksBackground {
			c.statement(stmt)
		}
	}
}

// handlesStatus reports whether a statement reads the status of the one before it, or is there to discard it.
func (c *checker) handlesStatus(stmt *syntax.Stmt) bool {
	if _, declares := stmt.Cmd.(*syntax.FuncDecl); declares {
		return false
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		name := firstWord(call.Args)
		discards := name == "true" || name == ":" && len(call.Args) == 1 || name == "exit" && len(call.Args) > 1
		if discards && len(stmt.Redirs) == 0 || readsStatus.MatchString(c.functions[name]) {
			return true
		}
	}
	return readsStatus.MatchString(c.text(stmt))
}

func (c *checker) statement(stmt *syntax.Stmt) {
	if stmt.Negated || hidesErrors(stmt) {
		c.tested(stmt)
		return
	}
	list, isList := stmt.Cmd.(*syntax.BinaryCmd)
	if isList && !isPipe(list) {
		c.andOr(list)
		return
	}
	if !c.mayBeLast[stmt] && c.canReport(stmt) {
		c.before(stmt.Pos(), " { ")
		c.after(end(stmt), " ; "+c.report(stmt)+"; }")
	}
	for _, member := range members(stmt) {
		if hidesErrors(member) {
			c.tested(member)
		} else {
			c.inside(member)
		}
	}
}

// hidesErrors recognises `rm x 2>/dev/null`, whose author expects it to fail at times.
func hidesErrors(stmt *syntax.Stmt) bool {
	hidden := map[string]bool{"-": true} // By descriptor. `2>&-` closes one.
	for _, r := range stmt.Redirs {
		from, to := "1", literal(r.Word)
		if r.N != nil {
			from = r.N.Value
		}
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut:
			hidden[from] = to == os.DevNull
		case syntax.RdrAll, syntax.AppAll:
			hidden["1"] = to == os.DevNull
			hidden["2"] = to == os.DevNull
		case syntax.DplOut:
			hidden[from] = hidden[to]
		}
	}
	return hidden["2"]
}

func (c *checker) andOr(list *syntax.BinaryCmd) {
	if list.Op == syntax.AndStmt && !c.handlesStatus(list.Y) {
		c.beforeAnd(list.X)
	} else {
		c.tested(list.X)
	}
	c.statement(list.Y)
}

// beforeAnd checks the left side of &&, which tests only the last program of `crash.py | sort >tmp && cat tmp`.
func (c *checker) beforeAnd(stmt *syntax.Stmt) {
	list, isList := stmt.Cmd.(*syntax.BinaryCmd)
	switch {
	case stmt.Negated || isList && list.Op == syntax.OrStmt:
		c.tested(stmt)
	case isList && list.Op == syntax.AndStmt:
		if c.handlesStatus(list.Y) {
			c.tested(list.X)
		} else {
			c.beforeAnd(list.X)
		}
		c.beforeAnd(list.Y)
	default:
		if isList && c.canReport(stmt) {
			c.after(end(stmt), " && "+c.report(stmt))
		}
		for _, member := range members(stmt) {
			switch member.Cmd.(type) {
			case *syntax.ForClause, *syntax.WhileClause:
				c.inside(member)
			default:
				c.tested(member)
			}
		}
	}
}

// tested visits a node whose status the command tests itself, and which so needs no report. That status says nothing
// of a <(…) or a >(…) within it, so those are still checked.
func (c *checker) tested(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.CmdSubst:
			return false
		case *syntax.ProcSubst:
			c.substitution(node.Stmts)
			return false
		}
		return true
	})
}

// inside checks the statements within a member of a pipeline, or within a part of one.
func (c *checker) inside(outer syntax.Node) {
	syntax.Walk(outer, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl, *syntax.CoprocClause:
		case *syntax.ProcSubst:
			c.substitution(node.Stmts)
		case *syntax.CmdSubst:
			// Bash removes backslashes between backquotes before it parses them, so offsets there are not reliable.
			if !node.Backquotes || !strings.Contains(c.text(node), `\`) {
				c.substitution(node.Stmts)
			}
		case *syntax.Block:
			c.list(node.Stmts)
		case *syntax.Subshell:
			c.list(node.Stmts)
		case *syntax.CaseItem:
			c.list(node.Stmts)
		case *syntax.ForClause:
			c.inside(node.Loop)
			c.list(node.Do)
		case *syntax.WhileClause:
			c.condition(node.Cond, node.Do)
		case *syntax.IfClause:
			for branch := node; branch != nil; branch = branch.Else {
				c.condition(branch.Cond, branch.Then)
			}
		case *syntax.TimeClause:
			if node.Stmt != nil {
				c.statement(node.Stmt)
			}
		default:
			return true
		}
		return false
	})
}

func (c *checker) condition(condition, body []*syntax.Stmt) {
	for _, stmt := range condition {
		c.tested(stmt)
	}
	c.list(body)
}

func (c *checker) substitution(stmts []*syntax.Stmt) {
	c.substitutions++
	c.list(stmts)
	c.substitutions--
}

// canReport is true of a pipeline that starts a program or a subshell.
func (c *checker) canReport(stmt *syntax.Stmt) bool {
	if c.substitutions > 0 && hasHereDocument(stmt) {
		return false // Bash 5.2 loses a semicolon that follows one there.
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return len(cmd.Args) > 0 && !slices.Contains(uncheckedBuiltins, firstWord(cmd.Args))
	case *syntax.BinaryCmd, *syntax.Subshell:
		return true
	}
	return false
}

func hasHereDocument(stmt *syntax.Stmt) bool {
	for node := range syntax.Preorder(stmt) {
		if redirect, ok := node.(*syntax.Redirect); ok && (redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc) {
			return true
		}
	}
	return false
}

// report numbers a pipeline, and returns the text that reports on it.
func (c *checker) report(stmt *syntax.Stmt) string {
	var programs []program
	all := members(stmt)
	for i, member := range all {
		p := c.program(member)
		p.piped = i < len(all)-1
		_, isCall := member.Cmd.(*syntax.CallExpr)
		_, isFunction := c.functions[p.name()]
		p.compound = !isCall || isFunction
		p.mayFail = hidesErrors(member)
		programs = append(programs, p)
	}
	c.pipelines = append(c.pipelines, pipeline{programs: programs})
	return fmt.Sprintf(sendEarlier, len(c.pipelines)-1)
}
