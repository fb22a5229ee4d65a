package model

// StderrNotKept is stored in place of an attempt's stderr once its job has stored too much of that.
const StderrNotKept = "[not kept: the job has written too much to stderr]\n"

// End is how many bytes had been written when the tail was taken. It is 0 for a nil tail.
func (t *Tail) End() int64 { return t.GetOffset() + int64(len(t.GetText())) }
