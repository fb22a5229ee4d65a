package task

import (
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// manyCopies is the size in bytes from which the copies of a repeated record count as input. Most records repeat only
// a few times, and are not worth the work.
const manyCopies = 1 << 10

func (a *Attempt) reduce(out *Output) error {
	segments := int(a.task.Segments)
	if a.Step().ColumnsFrom > 0 {
		segments-- // The last has the learnt columns.
	}
	a.meter.setInput(fmt.Sprintf("partition %d of the map's output", a.task.Claim.Task))
	var opened int
	var total int64
	config := a.shuffleConfig(1)
	hotKey := hotKeyFinder{layout: a.layout(), last: make([]seenBlock, segments)}
	// The meter would not do for the hot key's share, since it counts compressed bytes.
	var merged int64
	config.Sample = func(segment int, k, value []byte, size int) {
		merged += int64(size)
		hotKey.offer(segment, k, value, size)
	}
	config.Repeated = func(k, value []byte, saved int64) {
		// A reducer takes as long over the copies as if each had been stored.
		if saved >= manyCopies {
			a.meter.total.Add(saved)
			a.meter.in.Add(saved)
			merged += saved
			hotKey.vote(k, value, saved)
		}
	}
	if a.selected != nil {
		config.Filter = a.selectedKeys()
	}
	if limit := a.recordsKept(); limit > 0 {
		config.Filter = a.keepFirst(limit, config.Filter)
	}
	sorted, err := shuffle.Merge(config, segments, func(i int) (io.ReadCloser, int64, error) {
		defer stopwatch.Shuffle.Start().Stop()
		r, length, err := a.host.Open(&model.Open{What: model.Open_WHAT_SEGMENT, Index: int32(i)})
		if err != nil {
			return nil, 0, err
		}
		opened++
		total += length
		// An estimate, until the last segment is open.
		a.meter.total.Store(int64(float64(total) / float64(opened) * float64(segments)))
		return segment{r, a}, length, nil
	})
	if err != nil {
		return err
	}
	defer sorted.Close()
	defer a.shapeOutput(out, a.Step().ReduceOutput)()
	in := a.newGroups(sorted)
	if step := a.Step(); step.Describing == nil && !step.Partitions() { // Their keys would mean nothing to the user.
		a.meter.key.start(a.keyText)
		in.probeLayout = a.layout()
	}
	err = a.withSetupAndFlush(out, func() error {
		if a.work.Reduce == nil {
			defer stopwatch.Sorting.Start().Stop()
			in.emitLines(out)
			return in.or(nil)
		}
		return in.or(a.work.Reduce(in, out))
	})
	a.stats.RecordsIn, a.stats.Spills = in.records, sorted.Spills()
	a.skew = hotKey.result(merged)
	return err
}

// A segment counts what is read from it, and ends the merge when the attempt is cancelled.
type segment struct {
	io.ReadCloser
	a *Attempt
}

func (s segment) Read(p []byte) (int, error) {
	if err := s.a.ctx.Err(); err != nil {
		return 0, err
	}
	defer stopwatch.Shuffle.Start().Stop()
	n, err := s.ReadCloser.Read(p)
	s.a.meter.in.Add(int64(n))
	return n, err
}
