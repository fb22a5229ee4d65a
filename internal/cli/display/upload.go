package display

import "time"

// An Upload shows how much of a job's input has been copied, in the way that Progress shows a stage.
type Upload struct {
	printer *Printer
	// progress is nil until the first update, so that an upload of nothing shows nothing.
	progress *Progress
	began    time.Time
}

// Upload starts to show an upload. Write nothing else to the Printer until Close.
func (p *Printer) Upload() *Upload { return &Upload{printer: p} }

// Update takes bytes: all that the job needs, those that were there already, and those that have been sent since.
func (u *Upload) Update(total, earlier, sent int64, now time.Time) {
	if u.progress == nil {
		if earlier > 0 {
			u.printer.Linef("Uploading %s of input; %s is there already.", size(total-earlier), size(earlier))
		} else {
			u.printer.Linef("Uploading %s of input.", size(total))
		}
		u.began = now
		u.progress = u.printer.Progress(nil, now)
	}
	left := total - earlier - sent
	elapsed := now.Sub(u.began)
	r := stageProgress{name: "upload", fraction: float64(earlier+sent) / float64(total), finished: left == 0, amount: size(earlier + sent)}
	if sent > 0 && elapsed > 0 {
		r.rate = size(int64(float64(sent)/elapsed.Seconds())) + "/s"
	}
	switch {
	case r.finished:
		r.time = "in " + duration(elapsed)
	case sent > 0 && elapsed >= noticeable:
		r.time = timeLeft(elapsed, float64(sent), float64(left))
	}
	u.progress.view.show(0, r, now)
	u.progress.view.flush()
}

// Close leaves the last update on the screen.
func (u *Upload) Close() {
	if u.progress != nil {
		u.progress.Close()
	}
}
