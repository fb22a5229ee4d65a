package format

// A file's last record counts even if no line ending follows it, unless model.File.Grown says that it was half written.

// An unfinishedReader is a Reader or a TableReader of a format whose records end with their lines.
type unfinishedReader interface{ Unfinished() bool }

// ReadUnfinished reports whether a reader has counted a last record that has no line ending.
func ReadUnfinished(r Reader) bool {
	lines, ok := r.(unfinishedReader)
	return ok && lines.Unfinished()
}

// Unfinished is for ReadUnfinished.
func (r *RowReader) Unfinished() bool {
	lines, ok := r.rows.(unfinishedReader)
	return r.unfinished || ok && lines.Unfinished()
}
