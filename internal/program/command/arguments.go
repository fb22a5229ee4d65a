package command

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ArgumentUse is what the text of a command shows of its use of $1 and $2.
type ArgumentUse struct {
	// Input is set if it names $1, all of its arguments, or $SHEAF_INPUT_FILE.
	Input bool
	// Output is set if it names $2 or $SHEAF_OUTPUT_DIR.
	Output bool
	// Target is set if it names $2, and not $SHEAF_RUN. AlwaysWritesTarget adds that every run which succeeds writes a
	// file whose name depends on nothing but $2.
	Target, AlwaysWritesTarget bool
	// Unquoted is set if a program gets $1 or $2 without quotes, so that bash splits it at blanks.
	Unquoted bool
	// MovesInput is set if mv takes $1 away.
	MovesInput bool
	// Braces is set if it has the {} of xargs, find and GNU parallel.
	Braces bool
	// BareProgram is set if it is one program with fixed arguments, and is not one that only passes time or prints them.
	BareProgram bool
}

var (
	// writesLastArgument lists well-known programs that do.
	writesLastArgument = []string{"convert", "cp", "ffmpeg", "install", "magick", "tee", "touch"}
	needsNoFile        = []string{":", "echo", "exit", "false", "printf", "sleep", "true"}
	placeholders       = []string{"{}", "{.}", "{/}", "{//}", "{/.}"}
)

// InspectArguments fails for a command that is not valid bash.
func InspectArguments(text string) (ArgumentUse, error) {
	file, err := parse(text)
	if err != nil {
		return ArgumentUse{}, err
	}
	names := parameters(file)
	use := ArgumentUse{
		Input:  names["1"] || names["@"] || names["*"] || names["SHEAF_INPUT_FILE"],
		Output: names["2"] || names["SHEAF_OUTPUT_DIR"],
		Target: names["2"] && !names["SHEAF_RUN"],
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Word:
			use.Braces = use.Braces || hasPlaceholder(node)
		case *syntax.CallExpr:
			use.Unquoted = use.Unquoted || slices.ContainsFunc(node.Args, hasUnquotedArgument)
			use.MovesInput = use.MovesInput || movesInput(node)
		}
	}
	if len(file.Stmts) == 1 {
		call, simple := file.Stmts[0].Cmd.(*syntax.CallExpr)
		use.BareProgram = simple && len(names) == 0 && !slices.Contains(needsNoFile, programOf(call))
		use.AlwaysWritesTarget = use.Target && alwaysWritesTarget(file.Stmts[0])
	}
	return use, nil
}

// parameters returns the names that are expanded within a node. A command's output counts as the name "(".
func parameters(within syntax.Node) map[string]bool {
	names := map[string]bool{}
	for node := range syntax.Preorder(within) {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil {
				names[node.Param.Value] = true
			}
		case *syntax.CmdSubst, *syntax.ArithmExp:
			names["("] = true
		}
	}
	return names
}

func programOf(call *syntax.CallExpr) string {
	if len(call.Args) == 0 {
		return ""
	}
	return path.Base(literal(call.Args[0]))
}

func hasPlaceholder(word *syntax.Word) bool {
	text := literal(word)
	return slices.ContainsFunc(placeholders, func(placeholder string) bool { return strings.Contains(text, placeholder) })
}

func hasUnquotedArgument(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		expansion, ok := part.(*syntax.ParamExp)
		return ok && !expansion.Length && expansion.Param != nil && (expansion.Param.Value == "1" || expansion.Param.Value == "2")
	})
}

func movesInput(call *syntax.CallExpr) bool {
	return programOf(call) == "mv" && slices.ContainsFunc(call.Args[:len(call.Args)-1], isInput)
}

// isInput reports whether a word is $1 and nothing more, with or without quotes.
func isInput(word *syntax.Word) bool {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.Minify(true)).Print(&text, word) // A Builder cannot fail.
	return strings.Trim(text.String(), `"`) == "$1"
}

// alwaysWritesTarget looks only at one program or pipeline, since a list may remove the file again.
func alwaysWritesTarget(stmt *syntax.Stmt) bool {
	isTarget := func(word *syntax.Word) bool {
		names := parameters(word)
		return len(names) == 1 && names["2"]
	}
	for _, redirect := range stmt.Redirs {
		if (redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut) && isTarget(redirect.Word) {
			return true
		}
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return isPipe(cmd) && (alwaysWritesTarget(cmd.X) || alwaysWritesTarget(cmd.Y))
	case *syntax.CallExpr:
		return slices.Contains(writesLastArgument, programOf(cmd)) && isTarget(cmd.Args[len(cmd.Args)-1])
	}
	return false
}
