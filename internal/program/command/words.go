package command

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// literal is a word without its quotes, or "" if only running the command can tell its value. expand.Literal would
// instead expand variables and tildes, and so give a value that the task may not see.
func literal(word *syntax.Word) string {
	text, _ := unquote(word.Parts, false)
	return text
}

func unquote(parts []syntax.WordPart, inDoubleQuotes bool) (text string, ok bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += unescape(part.Value, inDoubleQuotes)
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				return "", false
			}
			text += part.Value
		case *syntax.DblQuoted:
			inner, ok := unquote(part.Parts, true)
			if !ok {
				return "", false
			}
			text += inner
		default:
			return "", false
		}
	}
	return text, true
}

func unescape(text string, inDoubleQuotes bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!inDoubleQuotes || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
