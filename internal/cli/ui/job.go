package ui

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// A jobPage is the news for a job's page.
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
	if err := d.refresh(ctx, t); err != nil {
		return nil, err
	}
	status := t.status
	return jobPage{
		Job: d.viewJob(status), Stages: viewStages(status), Graph: viewGraph(t.spec, status), History: viewHistory(status),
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
	case spec.Policy.GetPrintsResult():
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
		all, err := d.Jobs.List(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(all, func(s *model.Status) bool { return s.Id == t.id }); i >= 0 {
			listed = all[i]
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

// render returns what write prints, so that the page has the same text as the commands.
func (d *Dashboard) render(write func(*display.Printer)) string {
	var text strings.Builder
	write(d.printer(&text))
	return text.String()
}

func (d *Dashboard) printer(w io.Writer) *display.Printer {
	p := display.NewAbsolute(w)
	if d.Cluster != nil {
		p.OnCluster(d.ClusterFile)
	}
	return p
}
