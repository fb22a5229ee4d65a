package task

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A meter counts an attempt's bytes, for its reports of progress.
type meter struct {
	in, total, out atomic.Int64

	mu     sync.Mutex
	reader format.Reader // what it has consumed is not yet part of in
	status string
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

func (m *meter) setStatus(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status = text[:min(len(text), model.MaxMessage)]
	progress.Note() // Last, so that the report which this causes has the status.
}

func (m *meter) progress() *model.Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &model.Progress{BytesIn: m.in.Load(), BytesTotal: m.total.Load(), BytesOut: m.out.Load(), Status: m.status}
	if m.reader != nil {
		p.BytesIn += m.reader.Consumed()
	}
	return p
}

// reportTo reports until stop is called, and never after stop returns. It is silent while nothing happens, which is how
// the worker knows of a stall.
func (m *meter) reportTo(host child.Host) (stop func()) {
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
		if progress.Take() {
			host.Report(m.progress())
		}
	})
	return func() {
		reporting.Lock()
		defer reporting.Unlock()
		timer.Stop()
		timer = nil
	}
}
