package worker

import (
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// bound shortens a text from the middle, since an error has its place at one end and its cause at the other.
func bound(text string) string {
	if len(text) <= model.MaxMessage {
		return text
	}
	const gap = " … "
	head := (model.MaxMessage - len(gap)) / 2
	tail := len(text) - head
	for range utf8.UTFMax - 1 {
		if !utf8.RuneStart(text[head]) {
			head--
		}
		if !utf8.RuneStart(text[tail]) {
			tail++
		}
	}
	return text[:head] + gap + text[tail:]
}

func boundProblem(p *model.Problem) *model.Problem {
	if p != nil {
		p.Message, p.Command, p.Input = bound(p.Message), bound(p.Command), bound(p.Input)
	}
	return p
}

// boundResult holds a child to the limits on counters, whatever version of Sheaf it was built with.
func boundResult(r *model.Result) *model.Result {
	if bulk := r.GetSkew(); bulk != nil {
		bulk.Key, bulk.File = bound(bulk.Key), bound(bulk.File)
	}
	if check := r.GetFieldCheck(); check != nil {
		check.Flag, check.Line = bound(check.Flag), bound(check.Line)
	}
	kept := 0
	for _, name := range slices.Sorted(maps.Keys(r.GetCounters())) {
		if len(name) <= model.MaxCounterName && kept < model.MaxCounters {
			kept++
		} else {
			delete(r.Counters, name)
			r.CountersDropped = true
		}
	}
	return r
}
