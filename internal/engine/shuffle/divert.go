package shuffle

import (
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
)

// A Diverter is shown sorted records, which are borrowed, and says which of them it takes. It must take all the records
// of a key, or none.
type Diverter func(key, value []byte) (taken bool, err error)

// copyUndiverted copies the records of the merge or, if that is nil, of the buffer.
func (s *Sorter) copyUndiverted(to *blockWriter, merged *loserTree, divert Diverter) error {
	if merged != nil {
		for r := merged.next(); r != nil; r = merged.next() {
			if err := divert.offer(to, r.partition, r.record); err != nil {
				return err
			}
		}
		return merged.err
	}
	for partition, records := range s.buffer.drain() {
		for record := records.next(); record != nil; record = records.next() {
			if err := divert.offer(to, partition, record); err != nil {
				return err
			}
		}
	}
	return nil
}

// offer shows divert each copy of a record, or else writes the record.
func (divert Diverter) offer(to *blockWriter, partition int, record []byte) error {
	key, value, _ := parseRecord(record)
	for range copiesOf(record) {
		progress.Note()
		taken, err := divert(key, value)
		if err != nil {
			return err
		}
		if !taken {
			to.moveTo(partition)
			to.add(record)
			return to.err
		}
	}
	return nil
}
