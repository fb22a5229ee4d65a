package format

import "io"

// Compressed reports whether the file is being decompressed, and so may yet prove corrupt.
func (r *Reader) Compressed() bool { return r.format != nil }

// Unfinished reports whether the last line of the block that Next returned had no newline in the file.
func (r *Reader) Unfinished() bool { return r.unfinished }

// NextBytes returns some more of a whole file, with no regard to lines or MaxRecord, or io.EOF after the last.
// They are borrowed like a block.
func (r *Reader) NextBytes() ([]byte, error) {
	if r.offset >= r.stop {
		return nil, io.EOF
	}
	if err := r.fillTo(1); err != nil {
		return nil, err
	}
	next := r.pending
	r.advance(len(next))
	if len(next) == 0 {
		return nil, io.EOF
	}
	r.addToDigest(next)
	return next, nil
}

// Content returns a whole file as one record, which is borrowed until Close.
func (r *Reader) Content() ([]byte, error) {
	if r.offset >= r.stop {
		return nil, nil
	}
	if err := r.fillTo(r.maxRecord + 1); err != nil {
		return nil, err
	}
	if len(r.pending) > r.maxRecord {
		return nil, permanent("%s is one record, with --whole-files, and is longer than --max-record (%d bytes)", r.source.name, r.maxRecord)
	}
	r.addToDigest(r.pending)
	return r.pending[:len(r.pending):len(r.pending)], nil
}
