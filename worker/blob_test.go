package worker

import (
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Nothing comes between the fetch and the run here, so forks and writes meet far more often than in a worker.
func TestAnExecutableRunsTheMomentItIsFetched(t *testing.T) {
	j := newJob(t, "")
	key := blobKey{j.blob([]byte("#!/bin/sh\nexit\n" + strings.Repeat("#", 64<<10))), true}
	j.stage(t)
	backend, err := outputs.Attach(t.Context(), j.spec, j.id)
	testkit.Check(t, err)
	dir := t.TempDir()
	var all errgroup.Group
	all.SetLimit(16)
	for range 200 {
		all.Go(func() error {
			b, err := (&jobCache{dir: dir}).blob(t.Context(), backend, key)
			if err != nil {
				return err
			}
			return exec.Command(b.path).Run()
		})
	}
	testkit.Check(t, all.Wait())
}
