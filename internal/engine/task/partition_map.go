package task

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// A map looks at probeBytes of its rows. A partition that has a probeShare'th of them gets a writer at once.
	probeBytes, probeShare = 1 << 20, 16
	// There are up to maxStreamed of those, if --memory has writerMemory for each and as much again for the sorter.
	maxStreamed, writerMemory = 16, 32 << 20
)

// A partitionMap sends each of a map's rows to its partition's open part, or else to the sorter.
type partitionMap struct {
	a *Attempt
	*rowPartitioner
	// probe holds the keys and values of the first rows, until there is a sorter.
	probe    [][2][]byte
	sorter   *shuffle.Sorter
	streamed []*partitionWriter
	// sorted writes the large partitions among those that go through the sorter.
	sorted *partitionWriter
	// tooMany is kept, since too many partitions are no one row's fault, whatever is made of the error on its way.
	tooMany error
}

// mapPartitions is mapAndSort for a step that partitions.
func (a *Attempt) mapPartitions() (_ *model.Result, err error) {
	m := &partitionMap{a: a, rowPartitioner: a.newRowPartitioner()}
	if m.sorted, err = m.newWriter(); err != nil {
		return nil, err
	}
	defer m.release()
	err = a.mapPieces(a.rowOutput(m.add))
	if err := cmp.Or(m.tooMany, err); err != nil {
		return nil, err
	}
	return m.finish()
}

// newWriter numbers a map's parts after those of the reducers.
func (m *partitionMap) newWriter() (*partitionWriter, error) {
	return m.a.newPartitionWriter(int64(m.a.Step().Reducers) + m.a.task.Id)
}

func (m *partitionMap) add(r row.Row) error {
	progress.Note()
	if err := m.setKey(r); err != nil {
		return Permanent(err)
	}
	if w := m.streamOf(m.key); w != nil {
		return w.writeRow(r)
	}
	m.value = m.codec.Append(m.value[:0], r)
	m.tooMany = cmp.Or(m.tooMany, m.count())
	if m.sorter != nil {
		m.sorter.Add(m.key, m.value)
		return cmp.Or(m.tooMany, m.sorter.Err())
	}
	m.probe = append(m.probe, [2][]byte{bytes.Clone(m.key), bytes.Clone(m.value)})
	if m.total < probeBytes {
		return m.tooMany
	}
	return m.endProbe(m.commonKeys())
}

func (m *partitionMap) streamOf(key []byte) *partitionWriter {
	for _, w := range m.streamed {
		if w.isAt(key) {
			return w
		}
	}
	return nil
}

// commonKeys returns the partitions to stream, largest first.
func (m *partitionMap) commonKeys() []string {
	sizes := map[string]int64{}
	for _, record := range m.probe {
		if size := m.sizeOf(record[0]); size >= m.total/probeShare {
			sizes[string(record[0])] = size
		}
	}
	keys := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
	affordable := max(int(m.a.task.Spec.Memory/writerMemory)-1, 0)
	return keys[:min(len(keys), maxStreamed, affordable)]
}

// endProbe opens a part for each of the keys, and a sorter for all others, and passes on the rows so far.
func (m *partitionMap) endProbe(keys []string) error {
	config := m.a.shuffleConfig(int(m.a.Step().Reducers))
	config.Memory -= int64(len(keys)) * writerMemory
	config.OmitEmpty = true
	m.sorter = shuffle.NewSorter(config)
	for _, key := range keys {
		w, err := m.newWriter()
		if err != nil {
			return err
		}
		m.streamed = append(m.streamed, w)
		if err := w.open([]byte(key)); err != nil {
			return err
		}
	}
	for _, record := range m.probe {
		key, value := record[0], record[1]
		if w := m.streamOf(key); w == nil {
			m.sorter.Add(key, value)
		} else if err := w.write(key, value); err != nil {
			return err
		}
	}
	m.probe = nil
	return m.sorter.Err()
}

// finish closes the parts, and writes the shuffle file.
func (m *partitionMap) finish() (*model.Result, error) {
	if m.sorter == nil {
		if err := m.endProbe(nil); err != nil {
			return nil, err
		}
	}
	for _, w := range m.streamed {
		if err := w.close(); err != nil {
			return nil, err
		}
	}
	result, err := m.a.writeShuffle(m.sorter, m.writeIfLarge)
	if err != nil {
		return nil, err
	}
	return result, m.sorted.close()
}

func (m *partitionMap) writeIfLarge(key, value []byte) (taken bool, _ error) {
	if !m.sorted.isAt(key) && m.sizeOf(key) < min(largePartition, max(smallPartition, m.total/mapShare)) {
		return false, nil
	}
	return true, m.sorted.write(key, value)
}

func (m *partitionMap) release() {
	if m.sorter != nil {
		m.sorter.Close()
	}
	for _, w := range append(m.streamed, m.sorted) {
		w.abandon()
	}
}
