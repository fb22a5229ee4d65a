package shuffle

const (
	maxFanIn    = 1024
	maxReadSize = 128 << 10
)

// A merger brings any number of sorted sources down to as many as can be read at once.
type merger struct {
	region  region
	scratch scratch
	// opened is the readers that may need closing.
	opened []*blockReader
}

// merge returns a tree over the sources' records. It merges only neighbours, so equal keys keep their order.
func (m *merger) merge(sources []source) (*loserTree, error) {
	for {
		m.scratch.endPass()
		runs, err := m.pass(sources)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			return m.newTree(m.opened), nil
		}
		sources = runs
	}
}

// pass opens the sources in order, and makes runs of the earliest whenever too many are open. If it made none, the
// open readers are all there is. Otherwise it returns what the next pass must merge.
func (m *merger) pass(sources []source) (runs []source, err error) {
	// Readers left open by the pass before follow its runs.
	carried := m.opened
	defer func() { m.opened = append(m.opened, carried...) }()
	m.opened = nil
	var load readerUsage
	for len(sources)+len(carried) > 0 {
		var r *blockReader
		if len(sources) == 0 {
			r, carried = carried[0], carried[1:]
		} else {
			if r, err = sources[0](); err != nil {
				return nil, err
			}
			sources = sources[1:]
			if !r.start() {
				if r.err != nil {
					return nil, r.err
				}
				continue
			}
		}
		m.opened = append(m.opened, r)
		for load.add(r, m.readSize(), 1); len(m.opened) > 2 && load.exceeds(len(m.region.merging)); {
			early := m.opened[:len(m.opened)-1]
			if load.readers > maxFanIn {
				// Near the end, rewrite no more than it takes to make room for the rest, and for the runs.
				early = early[:min(len(early), len(sources)+len(carried)+len(runs)+2)]
			}
			for _, r := range early {
				load.add(r, m.readSize(), -1)
			}
			run, err := m.rewrite(early)
			if err != nil {
				return nil, err
			}
			clear(early) // they may hold large records
			runs = append(runs, run)
			m.opened = m.opened[len(early):]
		}
	}
	return runs, nil
}

// A readerUsage is what some open readers need.
type readerUsage struct{ readers, space int }

func (l *readerUsage) add(r *blockReader, readSize, times int) {
	l.readers += times
	buf, plain := r.space(readSize)
	l.space += times * (buf + plain)
}

func (l *readerUsage) exceeds(space int) bool {
	return l.readers > maxFanIn || l.space > space
}

func (m *merger) readSize() int {
	return min(max(len(m.region.merging)/maxFanIn, headerSize+blockSize), maxReadSize)
}

func (m *merger) rewrite(readers []*blockReader) (source, error) {
	largestRecord := 0
	for _, r := range readers {
		largestRecord = max(largestRecord, int(r.head.largestRecord))
	}
	return m.scratch.write(m.region.writing, largestRecord, m.newTree(readers).copyTo)
}

// newTree shares the region among the readers. Where a reader's largest record does not fit, it goes on the heap.
func (m *merger) newTree(readers []*blockReader) *loserTree {
	free := m.region.merging
	for _, r := range readers {
		buf, plain := r.space(m.readSize())
		if buf <= len(free) {
			r.buf, free = free[:buf:buf], free[buf:]
		}
		if plain <= len(free) {
			r.plain, free = free[:0:plain], free[plain:]
		}
	}
	return &loserTree{readers: readers}
}

func (m *merger) close() {
	for _, r := range m.opened {
		r.close()
	}
	m.opened = nil
	m.scratch.close()
	m.region.release()
}
