package ui

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// A jobPage is one update of a job's page.
type jobPage struct {
	Job         jobView
	Stages      []stageDetail
	Graph       []node
	History     historyView
	Stragglers  []straggler
	LongRunning []runningTask
	Report      string
	Rejected    *rejectedView
	Counters    [][2]string
	Timeline    timelineView
}

// job answers with a job's status, and with what has changed on its timeline since a version.
func (d *Dashboard) job(ctx context.Context, r *http.Request) (any, error) {
	id := r.PathValue("job")
	if !client.ValidID(id) {
		return nil, client.ErrNoJob
	}
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64) // Without one, all is sent.
	t := d.timelines.of(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	err := d.refresh(ctx, t)
	if silent, ok := errors.AsType[*client.NotAnsweringError](err); ok {
		t.showLastKnown(silent.Last)
	} else if err != nil {
		return nil, err
	}
	status := t.status
	nodes := viewGraph(t.spec, status)
	return jobPage{
		Job: d.viewJob(status), Stages: viewStages(status), Graph: nodes, History: viewHistory(status, nodes),
		Stragglers: d.viewStragglers(status), LongRunning: viewLongRunning(t.running, time.Now()),
		Report: d.report(ctx, status), Rejected: viewRejected(t.spec, status), Counters: viewCounters(status), Timeline: t.view(since),
	}, nil
}

// report is why the job has failed, or else its warnings, in the words of `sheaf status`.
func (d *Dashboard) report(ctx context.Context, status *model.Status) string {
	status = proto.CloneOf(status)
	status.LostOutput = client.LostOutput(ctx, status)
	return d.render(func(p *display.Printer) {
		if status.State == model.State_STATE_FAILED {
			p.Failure(status, status.Id)
			return
		}
		status.BadRecords = nil // They have their own place on the page.
		p.Warnings(status, status.Id)
	})
}

// viewCounters gives values as text, since JavaScript's numbers would round them.
func viewCounters(s *model.Status) [][2]string {
	counters := [][2]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
		counters = append(counters, [2]string{terminal.Escape(name), humanize.Comma(s.Counters[name])})
	}
	return counters
}

type rejectedView struct {
	Count          int64
	Example, Where string
}

// viewRejected is nil unless the job has set records aside.
func viewRejected(spec *model.Spec, status *model.Status) *rejectedView {
	bad := status.BadRecords
	if bad.GetCount() == 0 {
		return nil
	}
	list := status.Output + "/" + model.RejectedDir
	where := "They will be listed in " + list + " when the job succeeds."
	switch {
	case spec.GetPolicy().GetPrintsResult():
		where = "To keep a list of them, run the job with -o."
	case status.State == model.State_STATE_SUCCEEDED:
		where = "They are listed in " + list + "."
	}
	return &rejectedView{Count: bad.Count, Example: terminal.Escape(bad.Example), Where: terminal.Escape(where)}
}

// refresh updates a timeline. Nobody can resume a local job while its store is open here, so refresh keeps it open
// only briefly, and does not open it at all if the job is stopped and its entry in the list of jobs has not changed.
func (d *Dashboard) refresh(ctx context.Context, t *timeline) error {
	var listed *model.Status
	if d.Cluster == nil && !isLive(t.status) {
		var err error
		if listed, err = d.listed(ctx, t.id); err != nil {
			return err
		}
		if t.upToDate(listed) {
			return nil
		}
	}
	job, err := d.Jobs.Find(ctx, t.id)
	if err != nil {
		return err
	}
	defer job.Close()
	t.listed = nil
	if err := t.read(ctx, job); err != nil {
		return err
	}
	t.listed = listed
	return nil
}
