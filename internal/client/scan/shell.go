package scan

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for the part of a word that only running the code could tell.
const unknown = "\ufffd"

// maxShellDepth bounds commands within strings within commands.
const maxShellDepth = 16

// A variable's value is unknown if it is longer than maxValueBytes, or once maxExpanded bytes have been substituted.
// Otherwise a few lines of a=$a$a would make more text than can be read.
const (
	maxValueBytes = 16 << 10
	maxExpanded   = 4 << 20
)

// A shellScanner reads one text of shell.
type shellScanner struct {
	*scanner
	from *source
	text string
	// kinds holds the words whose kind is known from their statement before the walk reaches them.
	kinds map[*syntax.Word]wordKind
}

// A wordKind says what a word is in its statement.
type wordKind struct {
	role Role
	// program is set for a program's name, and lang for a script or, if inline is set too, for a program's text.
	program, inline bool
	lang            language
	// module is set for the word after python -m.
	module bool
	// ignored is set for a word that needs no more attention.
	ignored     bool
	besideStdin bool
}

var trimOperators = []syntax.ParExpOperator{syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix}

func (s *scanner) scanShell(from *source, text string) {
	if s.depth == maxShellDepth {
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		s.scanStrings(from, text, false)
		return
	}
	sh := &shellScanner{scanner: s, from: from, text: text, kinds: map[*syntax.Word]wordKind{}}
	// A script sees the variables of the command that starts it, but does not change them.
	outer := s.values
	s.values = maps.Clone(outer)
	defer func() { s.values = outer }()
	if script := from.script; script != (filePath{}) {
		sh.values["0"] = filepath.Dir(script.String()) + "/" + filepath.Base(script.String())
		sh.values["BASH_SOURCE"] = sh.values["0"]
	}
	if s.depth == 1 {
		s.uses.Needed = sh.needed(file.Stmts)
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			sh.assign(node)
		case *syntax.Redirect:
			sh.redirect(node)
		case *syntax.CallExpr:
			sh.call(node)
		case *syntax.TestClause:
			sh.setKinds(node, wordKind{role: Tested})
		case *syntax.CaseItem:
			for _, pattern := range node.Patterns {
				sh.kinds[pattern] = wordKind{ignored: true}
			}
		case *syntax.ParamExp:
			// The /* of ${0%/*} is cut from a value, and names no files.
			if node.Exp != nil && slices.Contains(trimOperators, node.Exp.Op) {
				sh.kinds[node.Exp.Word] = wordKind{ignored: true}
			}
		case *syntax.Word:
			sh.word(node)
		}
	}
}

// value returns a word as its program would get it, with unknown for each part that cannot be told.
func (sh *shellScanner) value(word *syntax.Word) string {
	value, err := expand.Literal(&expand.Config{
		Env: expand.FuncEnviron(func(name string) string { return sh.variable(name, word.Parts) }),
		CmdSubst: func(out io.Writer, command *syntax.CmdSubst) error {
			_, err := io.WriteString(out, sh.outputOf(command))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}, word)
	if err != nil || len(value) > maxScriptBytes {
		return unknown
	}
	return value
}

// variable returns the value of a variable within a word. One that is not known is taken to have the default that the
// word gives it, as in ${LOG:-/tmp/log}.
func (sh *shellScanner) variable(name string, word []syntax.WordPart) string {
	value, known := sh.values[name]
	switch {
	case !known && hasDefault(name, word):
		return ""
	case !known || len(value) > maxValueBytes || sh.expanded > maxExpanded:
		return unknown
	}
	sh.expanded += len(value)
	return value
}

// hasDefault reports whether a word starts with ${name:-…} or ${name-…}.
func hasDefault(name string, word []syntax.WordPart) bool {
	if len(word) == 0 {
		return false
	}
	switch first := word[0].(type) {
	case *syntax.DblQuoted:
		return hasDefault(name, first.Parts)
	case *syntax.ParamExp:
		return first.Exp != nil && first.Param != nil && first.Param.Value == name &&
			(first.Exp.Op == syntax.DefaultUnset || first.Exp.Op == syntax.DefaultUnsetOrNull)
	}
	return false
}

// outputOf knows the one command substitution that matters: that by which a script finds its own directory.
func (sh *shellScanner) outputOf(command *syntax.CmdSubst) string {
	text := sh.text[command.Pos().Offset():min(int(command.End().Offset()), len(sh.text))]
	script, inScript := sh.values["0"]
	if inScript && strings.Contains(text, "dirname") && (strings.Contains(text, "$0") || strings.Contains(text, "BASH_SOURCE")) {
		return filepath.Dir(script)
	}
	return unknown
}

func (sh *shellScanner) assign(node *syntax.Assign) {
	if node.Name == nil || node.Value == nil {
		return
	}
	value := sh.value(node.Value)
	sh.values[node.Name.Value] = value
	if node.Name.Value == "PYTHONPATH" {
		sh.extendModulePath(value)
	}
}

func (sh *shellScanner) redirect(node *syntax.Redirect) {
	switch node.Op {
	case syntax.RdrIn, syntax.RdrInOut:
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
		sh.written(sh.from, sh.value(node.Word))
		sh.setKinds(node.Word, wordKind{ignored: true})
	case syntax.WordHdoc:
		sh.kinds[node.Word] = wordKind{inline: true, lang: other}
	default:
		sh.kinds[node.Word] = wordKind{ignored: true}
		sh.kinds[node.Hdoc] = wordKind{inline: true, lang: other}
	}
}

// setKinds gives a kind to each word within a node.
func (sh *shellScanner) setKinds(within syntax.Node, kind wordKind) {
	for node := range syntax.Preorder(within) {
		if word, ok := node.(*syntax.Word); ok {
			sh.kinds[word] = kind
		}
	}
}

func (sh *shellScanner) word(word *syntax.Word) {
	kind, known := sh.kinds[word]
	if !known {
		kind.role = Read
	}
	if kind.ignored {
		return
	}
	value := sh.value(word)
	how := File{Role: kind.role, Direct: sh.depth == 1, BesideStdin: kind.besideStdin}
	switch {
	case kind.module:
		sh.variables["PYTHONPATH"] = true
		sh.addModuleDir(sh.taskDir)
		sh.importModule(sh.from, sh.modulePath, value+".__main__")
	case kind.inline && kind.lang == shell:
		sh.scanShell(sh.from, value)
	case kind.inline && kind.lang == python:
		sh.scanPython(&source{dirs: sh.from.dirs}, value)
	case kind.inline:
		sh.scanStrings(sh.from, value, kind.besideStdin)
	case kind.program:
		sh.run(sh.from, value, sh.values["PATH"], how.Direct)
		sh.mention(sh.from, value, how, undecided) // Hadoop Streaming looks in the task's directory first.
	default:
		if how.Role == Read && !how.Direct && !strings.ContainsAny(value, "./") {
			how.Role = Quoted // A script has many plain words, and few are files.
		}
		_, assigned, _ := strings.Cut(value, "=")
		for _, path := range append(sh.matches(word, value), value, assigned) {
			sh.mention(sh.from, path, how, kind.lang)
		}
		sh.scanStrings(sh.from, value, kind.besideStdin)
	}
}

// matches expands a pattern such as rules/*.txt. One with no directory is left alone: it may well be meant for files
// that the command makes in its own.
func (sh *shellScanner) matches(word *syntax.Word, value string) []string {
	dir, pattern := filepath.Split(value)
	last, unquoted := word.Parts[len(word.Parts)-1].(*syntax.Lit)
	if !unquoted || !strings.ContainsAny(last.Value, "*?[") || !couldBePath(value) || filepath.Clean(dir) == "." {
		return nil
	}
	var paths []string
	for _, name := range glob(sh.taskDir.join(dir), pattern) {
		paths = append(paths, dir+name)
	}
	return paths
}

// glob returns the names in a directory that match a pattern, without the hidden ones.
func glob(dir filePath, pattern string) []string {
	var names []string
	matches, _ := fs.Glob(os.DirFS(dir.path), pattern) // A malformed pattern matches nothing.
	for _, name := range matches {
		if !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names
}
