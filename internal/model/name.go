package model

import (
	"cmp"
	"strings"
)

// MaxJobName is how many characters of a job's name are shown.
const MaxJobName = 100

// DisplayName is the name that the user gave the job, or else its default one.
func (s *Spec) DisplayName() string { return Shorten(cmp.Or(s.Policy.GetName(), s.Name), MaxJobName) }

// Shorten makes one line of a text, with at most so many characters.
func Shorten(text string, most int) string {
	const ellipsis = "..."
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		return string(runes[:most-len(ellipsis)]) + ellipsis
	}
	return string(runes)
}
