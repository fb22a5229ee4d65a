package model

import "slices"

// MixedItems is the message for a result that can be neither lines nor a table.
const MixedItems = "the result has both strings and dicts, and can be written as lines or as a table but not as both: " +
	"return one kind, or split() them into two results"

// Holding returns how a part is stored once it is known whether it holds lines. w may be nil.
func (w *Writing) Holding(lines bool) *Writing {
	if !lines || !w.GetOrLines() {
		return w
	}
	return &Writing{Compression: w.Compression, Suffix: w.LinesSuffix, OmitEmpty: w.OmitEmpty}
}

// FirstWith returns the index of the first winner whose part has some content, or -1.
func FirstWith(content Result_Content, winners []*Outcome) int {
	return slices.IndexFunc(winners, func(winner *Outcome) bool { return winner.Result.GetContent() == content })
}

// mayMixItems reports whether a stage's parts could turn out to be of two kinds.
func (s *Spec) mayMixItems(stage int32) bool {
	return s.Stages[stage].WritesParts && s.Stages[stage].Tasks > 1 && s.OutputOf(stage).Writing.GetOrLines()
}

func (s *Spec) checkItems(stage int32, winners []*Outcome) error {
	lines, rows := FirstWith(Result_CONTENT_LINES, winners), FirstWith(Result_CONTENT_ROWS, winners)
	if lines < 0 || rows < 0 {
		return nil
	}
	return Problemf(Problem_CLASS_PERMANENT, "%s wrote strings and %s dicts: %s", s.TaskName(stage, int32(lines)), s.TaskName(stage, int32(rows)), MixedItems)
}
