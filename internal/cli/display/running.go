package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// LongestShown is how many running attempts a job's status lists.
const LongestShown = 5

// LongestRunning lists the running attempts of a reply, which has the oldest first.
func (p *Printer) LongestRunning(reply *model.WatchResponse, now time.Time) {
	if len(reply.Running) == 0 {
		return
	}
	p.Linef("")
	p.Linef("LONGEST RUNNING")
	for _, r := range reply.Running {
		p.running(reply.Status, r, now)
	}
	p.andMore("", reply.RunningCount, len(reply.Running))
	p.Hintf("See their stderr as it comes with `sheaf logs -f %s`.", reply.Status.Id)
}

// RunningAttempt writes where an attempt is, and the end of its stderr.
func (p *Printer) RunningAttempt(status *model.Status, r *model.Running, now time.Time) {
	p.running(status, r, now)
	switch stderr := r.Progress.GetStderr(); {
	case stderr == nil:
		p.block("  stderr   ", "[not known: its worker has not answered]")
	case stderr.Text != "":
		p.block("  stderr   ", stderr.Text)
	}
}

func (p *Printer) running(status *model.Status, r *model.Running, now time.Time) {
	progress := r.Progress
	p.Linef("%s, attempt %s: running for %s on %s", attemptLabel(status, r.Claim), r.Claim.Attempt, duration(Age(r, now)), r.WorkerName)
	field := func(label, text string) {
		if text != "" {
			p.block(fmt.Sprintf("  %-9s", label), text)
		}
	}
	field("input", p.relative(progress.GetInput()))
	field("key", progress.GetKey())
	field("progress", amounts(progress))
	field("status", progress.GetStatus())
	field("time", TimeSplit(progress.GetStats()))
	if peak := progress.GetStats().GetPeakMemory(); peak > 0 {
		field("memory", size(peak)+" at its peak")
	}
}

// attemptLabel is the name of the attempt's task. It marks a backup, which runs beside the task's first attempt.
func attemptLabel(status *model.Status, claim *model.Claim) string {
	if claim.Copy > 0 {
		return TaskName(status, claim) + " (backup)"
	}
	return TaskName(status, claim)
}

// Age is how long an attempt has been running.
func Age(r *model.Running, now time.Time) time.Duration {
	return max(now.Sub(StartedAt(r)), 0)
}

// StartedAt is when an attempt got its slot. A worker of an older release does not say, so its claim's time stands in.
func StartedAt(r *model.Running) time.Time {
	return time.Unix(0, cmp.Or(r.Progress.GetStartedAt(), r.Claim.ClaimedAt))
}

// amounts says how much an attempt has read and written.
func amounts(p *model.Progress) string {
	var parts []string
	switch in, total := p.GetBytesIn(), p.GetBytesTotal(); {
	case total > 0:
		parts = append(parts, fmt.Sprintf("read %s of %s (%d%%)", size(min(in, total)), size(total), 100*min(in, total)/total))
	case in > 0:
		parts = append(parts, "read "+size(in))
	}
	if p.GetBytesOut() > 0 {
		parts = append(parts, "wrote "+size(p.BytesOut))
	}
	return strings.Join(parts, ", ")
}

// TimeSplit says where an attempt's time has gone, as in "code 12s, sorting 40ms". It leaves out what took under 1 ms.
func TimeSplit(stats *model.Stats) string {
	var parts []string
	for i, name := range []string{"code", "sorting", "shuffle", "storage"} {
		if spent := time.Duration(times(stats)[i]); spent >= time.Millisecond {
			parts = append(parts, name+" "+duration(spent))
		}
	}
	return strings.Join(parts, ", ")
}
