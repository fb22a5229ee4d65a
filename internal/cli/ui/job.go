package ui

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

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
	report := d.render(func(p *display.Printer) {
		if t.status.State == model.State_STATE_FAILED {
			p.Failure(t.status, id)
		} else {
			p.Warnings(t.status, id)
		}
	})
	return map[string]any{"Job": d.viewJob(t.status), "Counters": viewCounters(t.status), "Report": report, "Timeline": t.view(since)}, nil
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
	p := display.NewAbsolute(&text)
	if d.Cluster != nil {
		p.OnCluster(d.ClusterFile)
	}
	write(p)
	return text.String()
}
