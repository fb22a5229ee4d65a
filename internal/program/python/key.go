package python

import "github.com/sheaf-mr/sheaf/internal/engine/row"

// presentKey returns the key that Python is at in a reduce, which may be thousands behind the last that it was sent.
// Any goroutine may call it.
func (r *run) presentKey() (key []byte, known bool) {
	r.sentMu.Lock()
	defer r.sentMu.Unlock()
	position := int(r.process.words.position.Load())
	for _, f := range r.sent {
		if f.has(position) {
			own := records{list: f.list, data: f.data} // Decoding writes to its values.
			return row.AppendLine(nil, own.row(position-f.first).Values), true
		}
	}
	return nil, false
}
