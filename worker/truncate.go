package worker

import (
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// truncate shortens a text to model.MaxMessage bytes. It cuts out the middle, since an error names its position at one
// end and its cause at the other.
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

func truncateProblem(p *model.Problem) {
	if p != nil {
		p.Message = truncate(p.Message)
		p.Command = truncate(p.Command)
		p.Input = truncate(p.Input)
	}
}

// truncateResult keeps a result within what the leader accepts, whatever version of Sheaf the child was built with.
func truncateResult(r *model.Result) {
	if skew := r.GetSkew(); skew != nil {
		skew.Key = truncate(skew.Key)
		skew.File = truncate(skew.File)
	}
	if check := r.GetFieldCheck(); check != nil {
		check.Flag = truncate(check.Flag)
		check.Line = truncate(check.Line)
	}
	if len(r.GetCounters()) > 0 {
		var counters model.Counters
		counters.Merge(r.Counters, r.CountersDropped)
		r.Counters, r.CountersDropped = counters.Totals()
	}
}
