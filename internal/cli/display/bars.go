package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// bars is the view for a terminal. It draws only when told to, so that the end of a job never waits for a timer.
type bars struct {
	container *mpb.Progress
	refresh   chan any
	stopped   chan any
	rows      map[int]*stageBar
}

func newBars(w io.Writer) *bars {
	b := &bars{refresh: make(chan any), stopped: make(chan any), rows: map[int]*stageBar{}}
	b.container = mpb.New(mpb.WithOutput(w), mpb.WithManualRefresh(b.refresh), mpb.WithShutdownNotifier(b.stopped))
	return b
}

func (b *bars) show(stage int, r stageProgress, _ time.Time) {
	if b.rows[stage] == nil {
		b.rows[stage] = &stageBar{gauge: mpb.BarStyle().Build()}
		// Add fails only once the terminal has gone.
		_, _ = b.container.Add(0, b.rows[stage], mpb.BarFillerTrim(), mpb.BarPriority(stage))
	}
	b.rows[stage].latest.Store(&r)
}

func (b *bars) note(line string) { New(b.container).Linef("%s", line) }

func (b *bars) flush() {
	select {
	case b.refresh <- nil:
	case <-b.stopped:
	}
}

func (b *bars) close() { b.container.Shutdown() }

// A stageBar draws one stage's line, and gives up its less useful columns on a narrow terminal.
type stageBar struct {
	latest atomic.Pointer[stageProgress]
	gauge  mpb.BarFiller
}

const (
	minGauge = 7
	maxGauge = 40
	// The widths of terminal from which there is room for the count of tasks, and for the rate.
	widthForTasks = 62
	widthForRate  = 48
)

// Fill implements mpb.BarFiller.
func (w *stageBar) Fill(out io.Writer, stat decor.Statistics) error {
	r := w.latest.Load()
	if r == nil {
		return nil
	}
	width := stat.AvailableWidth - 1 // some terminals wrap a line that reaches the last column
	name := fmt.Sprintf("%-7s ", r.name)
	figures := fmt.Sprintf(" %4s", r.percent())
	if width >= widthForTasks {
		figures += fmt.Sprintf(" %11s", cmp.Or(r.amount, r.tasks))
	}
	if width >= widthForRate {
		figures += fmt.Sprintf(" %11s", r.rate)
	}
	figures += fmt.Sprintf("  %-11s", r.time)

	var line strings.Builder
	line.WriteString(name)
	if room := min(width-len(name)-len(figures), maxGauge); room >= minGauge {
		const steps = 10_000
		gauge := decor.Statistics{AvailableWidth: room, Total: steps, Current: int64(r.fraction * steps), Completed: r.finished}
		if err := w.gauge.Fill(&line, gauge); err != nil {
			return err
		}
	}
	line.WriteString(figures)
	// The carriage return undoes what was typed meanwhile, such as the echo of a Ctrl-C.
	_, err := fmt.Fprintf(out, "\r%.*s", max(width, 0), strings.TrimRight(line.String(), " "))
	return err
}
