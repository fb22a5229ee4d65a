package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A view draws the progress of stages, which it knows by their index.
type view interface {
	show(stage int, r stageProgress, now time.Time)
	// note writes a line that later updates do not erase.
	note(line string)
	flush()
	close()
}

// Progress follows a running job: with a bar a stage on a terminal, and with a few plain lines elsewhere.
type Progress struct {
	meter   meter
	view    view
	printer *Printer

	// waitingSince is zero while the job makes progress. noted is the last reason for a wait that was written, at notedAt.
	waitingSince, notedAt time.Time
	noted                 string
	// unfit holds the workers that have been named as unfit.
	unfit []string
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
		g.view = &plainLines{notesOnly: notesOnly{p}, start: since, last: since, finished: map[int]bool{}}
	}
	return g
}

// WaitReasons is like Progress, but shows only why the job is waiting.
func (p *Printer) WaitReasons() *Progress { return &Progress{printer: p, view: notesOnly{p}} }

// Waiting says why a job is waiting, if it is.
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
	g.noteUnfit(status.UnfitWorkers)
	g.noteWait(status.Waiting, now)
	g.view.flush()
}

// noteUnfit names each worker once.
func (g *Progress) noteUnfit(reasons map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		if slices.Contains(g.unfit, name) {
			continue
		}
		g.unfit = append(g.unfit, name)
		for _, line := range lines(fmt.Sprintf("Warning: the worker %s is unfit for this job: %s", name, reasons[name])) {
			g.view.note(line)
		}
	}
}

// repeatAfter is how long the same reason is not written again, since some waits recur, such as a worker's back-off.
const repeatAfter = 30 * time.Second

// noteWait writes the reason for a wait once the wait is noticeable, and again when the reason changes.
func (g *Progress) noteWait(reason string, now time.Time) {
	switch {
	case reason == "":
		g.waitingSince = time.Time{}
		if now.Sub(g.notedAt) >= repeatAfter {
			g.noted = ""
		}
	case g.waitingSince.IsZero():
		g.waitingSince = now
	case reason != g.noted && now.Sub(g.waitingSince) >= noticeable:
		g.noted = reason
		g.notedAt = now
		g.waitingSince = now
		label := "Waiting:"
		for _, line := range lines(g.printer.relative(reason)) {
			g.view.note(fmt.Sprintf("%-8s %s", label, line))
			label = ""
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

// notesOnly is a view that draws no progress.
type notesOnly struct{ printer *Printer }

func (notesOnly) show(int, stageProgress, time.Time) {}
func (n notesOnly) note(line string)                 { n.printer.Linef("%s", line) }
func (notesOnly) flush()                             {}
func (notesOnly) close()                             {}

// plainLines is the view for a log. It writes a line when a stage ends, and in between at growing intervals.
type plainLines struct {
	notesOnly
	start, last time.Time
	finished    map[int]bool
}

func (l *plainLines) show(stage int, r stageProgress, now time.Time) {
	gap := min(max(now.Sub(l.start)/5, 5*time.Second), 5*time.Minute)
	due := r.finished != l.finished[stage] || !r.finished && now.Sub(l.last) >= gap
	if !due {
		return
	}
	l.finished[stage] = r.finished
	l.last = now
	line := fmt.Sprintf("%s: %s, %s", r.name, r.percent(), cmp.Or(r.amount, r.tasks+" tasks"))
	for _, more := range []string{r.rate, r.time} {
		if more != "" {
			line += ", " + more
		}
	}
	l.note(line)
}
