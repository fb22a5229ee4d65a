// Package terminal makes text safe to print, so that a file's name or a task's output cannot send the terminal commands.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsControl reports whether a terminal would act on r rather than show it.
func IsControl(r rune) bool {
	return r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Escape spells out control characters, and bytes that are not UTF-8, as in `\x1b`. Tabs stay.
func Escape(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if IsControl(r) || r == utf8.RuneError && size == 1 {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}
