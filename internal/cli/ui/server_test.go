package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func ask(d *Dashboard, host, path, token string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Host = host
	request.Header.Set("Authorization", "Bearer "+token)
	d.ServeHTTP(response, request)
	return response
}

func TestDataNeedsTheTokenAndALoopbackName(t *testing.T) {
	d := New(Config{Jobs: client.New(newSynthetic(1))})
	job := "/api/jobs/" + syntheticID
	for _, path := range []string{"/api/jobs", "/api/cluster", job, job + "/0/0"} {
		for _, c := range []struct {
			host, token string
			want        int
		}{
			{"127.0.0.1:1", d.token, 200}, {"localhost:2", d.token, 200}, {"[::1]:3", d.token, 200},
			{"127.0.0.1:1", "", 403}, {"127.0.0.1:1", d.token[1:], 403}, {"127.0.0.1:1", New(Config{}).token, 403},
			{"localhost.example:1", d.token, 421},
		} {
			got := ask(d, c.host, path, c.token)
			if got.Code != c.want || c.want != 200 && strings.Contains(got.Body.String(), "synthetic") {
				t.Errorf("%s at %s: %d %s, want %d", path, c.host, got.Code, got.Body, c.want)
			}
			if !strings.HasPrefix(got.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s has no policy", path)
			}
		}
	}
	for _, path := range []string{"/api/jobs/out", job + "/1/0", job + "/0/1", job + "/0/-1", "/server.go"} {
		if got := ask(d, "localhost", path, d.token); got.Code != 404 {
			t.Errorf("%s: %d %s", path, got.Code, got.Body)
		}
	}
}

func TestARefreshReadsOnlyWhatIsNew(t *testing.T) {
	deployment := newSynthetic(10 * blockTasks)
	d := New(Config{Jobs: client.New(deployment)})
	var version int64
	refresh := func(when string, wantPages, wantRows int) {
		t.Helper()
		rows := 0
		for more := true; more; {
			var news struct{ Timeline timelineView }
			body := ask(d, "localhost", fmt.Sprintf("/api/jobs/%s?since=%d", syntheticID, version), d.token).Body
			if err := json.Unmarshal(body.Bytes(), &news); err != nil {
				t.Fatal(body, err)
			}
			version, more = news.Timeline.Version, news.Timeline.More
			for _, b := range news.Timeline.Blocks {
				rows += len(b.Rows)
			}
			if deployment.held.Load() != 0 {
				t.Fatalf("%s, the job is still held", when)
			}
		}
		if pages := int(deployment.pages.Swap(0)); pages != wantPages || rows != wantRows {
			t.Errorf("%s, it read %d pages and sent %d rows; want %d and %d", when, pages, rows, wantPages, wantRows)
		}
	}
	deployment.finish(1200)
	refresh("at first", 3, 1201)
	refresh("with no news", 0, 0)
	deployment.finish(1300)
	refresh("with more done", 1, 300)
	deployment.reruns.Add(1)
	refresh("after a finished task ran again", 9, 502)
	deployment.deleted.Add(5)
	refresh("after records were deleted", 10, 0)
	refresh("once it knows that", 0, 0)

	deployment.stopped.Store(true)
	refresh("when interrupted", 0, 0)
	refresh("when listed as that", 0, 0)
	deployment.opens.Store(0)
	refresh("later", 0, 0)
	if deployment.opens.Load() != 0 {
		t.Error("it opened a job that had not changed")
	}
}

func TestThePageHasNoPathThatHoldsOnlyHere(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	d := New(Config{
		Cluster:     func(context.Context) (*model.ClusterStatusResponse, error) { return nil, errors.New("not asked") },
		ClusterFile: here + "/conf/client.yaml", SpoolDir: here + "/spool",
	})
	hint := d.render(func(p *display.Printer) { p.Hintf("`sheaf logs %s`", p.Argument(here+"/out")) })
	testkit.Equal(t, hint, fmt.Sprintf("`sheaf logs %s/out --cluster %[1]s/conf/client.yaml`\n", here))
	testkit.Equal(t, d.viewJob(&model.Status{Output: here + "/spool/1f-0/out"}).Output, "stdout")
}

func TestAStepThatWasPartlyKeptIsInBothLists(t *testing.T) {
	status := &model.Status{
		Stages:  []*model.StageStatus{{Tasks: 2}, {Tasks: 1000}, {Tasks: 4}, {Tasks: 1}},
		History: &model.History{Stages: []*model.StageHistory{{Kept: 2}, {Kept: 1000}, {}, {}}},
	}
	kept, runs := keptAndRun(status, []node{
		{Kind: "input", Name: "logs"},
		{Kind: "step", Name: "parse", Stages: []int{0}},
		{Kind: "step", Name: "count", Stages: []int{1, 2}},
		{Kind: "step", Name: "rank", Stages: []int{3}},
	})
	testkit.Equal(t, kept, "parse and count (1,000 of 1,004 tasks)")
	testkit.Equal(t, runs, "count (4 of 1,004 tasks) and rank")
}
