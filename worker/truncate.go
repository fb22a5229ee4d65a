package worker

import (
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// truncate shortens a text from the middle, since an error has its place at one end and its cause at the other.
func truncate(text string) string {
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

func truncateProblem(p *model.Problem) *model.Problem {
	if p != nil {
		p.Message, p.Command, p.Input = truncate(p.Message), truncate(p.Command), truncate(p.Input)
	}
	return p
}

// truncateResult holds a child to the limits on counters, whatever version of Sheaf it was built with.
func truncateResult(r *model.Result) *model.Result {
	if bulk := r.GetSkew(); bulk != nil {
		bulk.Key, bulk.File = truncate(bulk.Key), truncate(bulk.File)
	}
	if check := r.GetFieldCheck(); check != nil {
		check.Flag, check.Line = truncate(check.Flag), truncate(check.Line)
	}
	if len(r.GetCounters()) > 0 {
		var counters model.Counters
		counters.Merge(r.Counters, r.CountersDropped)
		r.Counters, r.CountersDropped = counters.Totals()
	}
	return r
}
