// Package command runs users' mappers, combiners and reducers with bash, and decides whether they succeeded.
//
// Every program must exit 0, unless the command itself handles its status. For that program alone, a broken pipe, the
// grep family's "no match" and what --ok-exit names also mean success.
package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is a parsed command. It may be run any number of times, also at once.
type Command struct {
	text    string
	script  *script
	okExits map[okExit]bool
	env     []string
	// accepts, if set, judges the status of a program that started, in place of the usual rules.
	accepts func(status int) bool
	// hasOutputSubstitution is set if the command has a >(…). Bash does not wait for one, so Run waits for the end of
	// stdout.
	hasOutputSubstitution bool
}

// okExit is a status that means success for one program.
type okExit struct {
	program string
	status  int
}

// New parses text as bash. Each of okExits is PROGRAM=N, and need not name a program of this command,
// since a step's commands share them.
func New(text string, okExits []string) (*Command, error) {
	c := &Command{text: text, okExits: map[okExit]bool{}, env: []string{"LC_ALL=C"}}
	for _, entry := range okExits {
		program, number, _ := strings.Cut(entry, "=")
		status, err := strconv.ParseUint(number, 10, 8)
		if program == "" || strings.ContainsAny(program, " \t") || err != nil {
			return nil, fmt.Errorf("--ok-exit %q: write a program's name and a status up to 255, as in diff=1", entry)
		}
		c.okExits[okExit{program, int(status)}] = true
	}
	file, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("command %q: %w", text, err)
	}
	c.script = instrument(text, file)
	for node := range syntax.Preorder(file) {
		if sub, ok := node.(*syntax.ProcSubst); ok && sub.Op == syntax.CmdOut {
			c.hasOutputSubstitution = true
		}
	}
	return c, nil
}

func parse(text string) (*syntax.File, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("it holds a NUL byte")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("syntax error at line %d, column %d: %s", bad.Pos.Line(), bad.Pos.Col(), bad.Text)
	}
	if err != nil {
		return nil, fmt.Errorf("syntax error at line:column %w", err)
	}
	if len(file.Stmts) == 0 {
		return nil, errors.New("there is nothing to run")
	}
	return file, nil
}
