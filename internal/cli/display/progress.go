package display

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A view shows readings, by the index of their stage.
type view interface {
	show(stage int, r reading, now time.Time)
	// note writes a line that stays.
	note(line string)
	flush()
	close()
}

// Progress follows a running job: with a bar a stage on a terminal, and with a few plain lines elsewhere.
type Progress struct {
	meter   meter
	view    view
	printer *Printer

	// waitingSince is zero while the job moves. noted is the last reason that was written, at notedAt.
	waitingSince, notedAt time.Time
	noted                 string
}

// Progress starts to show a job's progress. before is its status at the time since, or nil for a new job.
// Write nothing else to the Printer until Close.
func (p *Printer) Progress(before *model.Status, since time.Time) *Progress {
	g := &Progress{meter: meter{since: since, before: before.GetStages()}, printer: p}
	if p.terminal {
		drawn := newBars(p.w)
		p.bars.Store(drawn)
		g.view = drawn
	} else {
		g.view = &plainLines{notes: notes{p}, start: since, last: since, finished: map[int]bool{}}
	}
	return g
}

// Waits is like Progress, but shows only why the job is not moving.
func (p *Printer) Waits() *Progress { return &Progress{printer: p, view: notes{p}} }

// Waiting says why a job is not moving, if it is not.
func (p *Printer) Waiting(status *model.Status) {
	if status.Waiting != "" {
		p.block("Waiting: ", p.relative(status.Waiting))
	}
}

// Update shows a newer status.
func (g *Progress) Update(status *model.Status, now time.Time) {
	for i, stage := range status.Stages {
		if r, ok := g.meter.read(i, stage, now); ok {
			g.view.show(i, r, now)
		}
	}
	g.explain(status.Waiting, now)
	g.view.flush()
}

// repeatAfter keeps a wait that comes and goes, as a worker's rests do, from being news each time.
const repeatAfter = 30 * time.Second

// explain notes the reason for a wait that lasts, and each change in it.
func (g *Progress) explain(reason string, now time.Time) {
	switch {
	case reason == "":
		g.waitingSince = (time.Time{})
		if now.Sub(g.notedAt) >= repeatAfter {
			g.noted = ""
		}
	case g.waitingSince.IsZero():
		g.waitingSince = now
	case reason != g.noted && now.Sub(g.waitingSince) >= slow:
		g.noted, g.notedAt, g.waitingSince = reason, now, now
		for i, line := range lines(g.printer.relative(reason)) {
			label := "Waiting:"
			if i > 0 {
				label = ""
			}
			g.view.note(fmt.Sprintf("%-8s %s", label, line))
		}
	}
}

// Close leaves the last update on the screen.
func (g *Progress) Close() {
	g.printer.bars.Store(nil)
	g.view.close()
}

// Notef writes a line that no progress bar will draw over. Any goroutine may call it.
func (p *Printer) Notef(format string, args ...any) {
	drawn := p.bars.Load()
	if drawn == nil {
		p.Linef(format, args...)
		return
	}
	drawn.note(fmt.Sprintf(format, args...))
	drawn.flush()
}

// notes shows no readings.
type notes struct{ printer *Printer }

func (notes) show(int, reading, time.Time) {}
func (n notes) note(line string)           { n.printer.Linef("%s", line) }
func (notes) flush()                       {}
func (notes) close()                       {}

// plainLines suits a log: a line when a stage ends, and in between ever more rarely.
type plainLines struct {
	notes
	start, last time.Time
	finished    map[int]bool
}

func (l *plainLines) show(stage int, r reading, now time.Time) {
	gap := min(max(now.Sub(l.start)/5, 5*time.Second), 5*time.Minute)
	due := r.finished != l.finished[stage] || !r.finished && now.Sub(l.last) >= gap
	if !due {
		return
	}
	l.finished[stage], l.last = r.finished, now
	line := fmt.Sprintf("%s: %s, %s tasks", r.name, r.percent(), r.tasks)
	for _, more := range []string{r.rate, r.time} {
		if more != "" {
			line += ", " + more
		}
	}
	l.note(line)
}
