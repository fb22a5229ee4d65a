package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestNoFenceRepeatsAfterARestore(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	lead(t, s)
	term, _ := lead(t, s)
	apply(t, term, put(model.Workers, &model.Worker{Id: "w"}, grant(t, s)))
	const jobs = 2*backupReadLimit + 1
	for i := range jobs {
		job := runningJob(fmt.Sprint("j", i), 1)
		job.Spec.Name = strings.Repeat("x", backupPageBytes/backupReadLimit)
		apply(t, term, put(model.Jobs, job, 0))
	}
	var pages []*model.BackupResponse
	for request := new(model.BackupRequest); request != nil; request = pages[len(pages)-1].Next {
		page := testkit.Must(s.Backup(t.Context(), request))
		pages = append(pages, page)
		term, _ = lead(t, s)
		apply(t, term, put(model.Jobs, runningJob(fmt.Sprint("later", len(pages)), 1), 0))
	}
	if len(pages) < 2 {
		t.Fatal("the backup has one page")
	}

	highest := term.Fence
	for range 2 {
		dir := t.TempDir()
		cluster := newTestCluster(t, 1).member(0)
		if err := cluster.Restore(Config{Dir: dir}, pages[0].Header, func(yield func(*model.BackupRecord, error) bool) {
			for _, page := range pages {
				for _, record := range page.Records {
					yield(record, nil)
				}
			}
		}); err != nil {
			t.Fatal(err)
		}
		restored := testkit.Must(Open(t.Context(), Config{Dir: dir, Cluster: cluster}))
		t.Cleanup(restored.Close)
		for range 2 {
			term, _ := lead(t, restored)
			if n := len(load(t, term)); term.Fence <= highest || n != jobs {
				t.Fatalf("fence %d after %d, with %d records for %d jobs", term.Fence, highest, n, jobs)
			}
			highest = term.Fence
		}
	}
}
