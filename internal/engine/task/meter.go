package task

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A meter holds what goes into an attempt's reports of progress.
type meter struct {
	in, total, out atomic.Int64
	// run is set while the attempt itself watches a command for stalls.
	run atomic.Pointer[commandRun]
	key keyProbe

	mu     sync.Mutex
	reader format.Reader // what it has consumed is not yet part of in
	status string
	// input is what the attempt is reading. A failure names it too.
	input string
}

func (m *meter) setInput(input string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.input = input
}

// watch starts to count what reader consumes, and stops counting the one before. reader may be nil.
func (m *meter) watch(reader format.Reader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reader != nil {
		m.in.Add(m.reader.Consumed())
	}
	m.reader = reader
}

// Status sets the message that goes with the attempt's progress.
func (a *Attempt) Status(text string) {
	m := &a.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status = text[:min(len(text), model.MaxMessage)]
	progress.Note() // Last, so that the report which this causes has the status.
}

func (m *meter) progress() *model.Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &model.Progress{BytesIn: m.in.Load(), BytesTotal: m.total.Load(), BytesOut: m.out.Load(), Status: m.status, Input: m.input}
	if m.reader != nil {
		p.BytesIn += m.reader.Consumed()
	}
	return p
}

// reportTo reports until stop is called, and never after stop returns. A report says if nothing has happened since the
// last, which is how the worker knows of a stall.
func (m *meter) reportTo(host child.Host) (stop func()) {
	lap := stopwatch.Lap()
	var reporting sync.Mutex
	var timer *time.Timer // A goroutine would be much of the cost of a short task.
	reporting.Lock()
	defer reporting.Unlock()
	timer = time.AfterFunc(progress.Interval, func() {
		reporting.Lock()
		defer reporting.Unlock()
		if timer == nil {
			return
		}
		timer.Reset(progress.Interval)
		progressed := progress.Take()
		watched := m.run.Load().tick(progressed)
		report := m.progress()
		report.Idle = !progressed && !watched
		report.Key = m.key.report()
		report.Stats = &model.Stats{BytesIn: report.BytesIn, BytesOut: report.BytesOut}
		setTimes(report.Stats, lap())
		host.Report(report)
	})
	return func() {
		reporting.Lock()
		defer reporting.Unlock()
		timer.Stop()
		timer = nil
	}
}

func setTimes(stats *model.Stats, spent stopwatch.Times) {
	stats.CodeTime = int64(spent[stopwatch.Code])
	stats.SortTime = int64(spent[stopwatch.Sorting])
	stats.ShuffleTime = int64(spent[stopwatch.Shuffle])
	stats.StorageTime = int64(spent[stopwatch.Storage])
}
