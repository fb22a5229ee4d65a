package worker

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// A cluster is the real coordinator on the real store.
type cluster struct {
	modelconnect.CoordinatorServiceHandler
	t testing.TB
}

func startCluster(t testing.TB) cluster {
	s, err := store.Open(t.Context(), store.Config{Dir: t.TempDir(), Logger: hclog.NewNullLogger()})
	testkit.Check(t, err)
	// Its leases outlast the test, so a worker that left without a word would hold its claims for ever.
	c := coord.New(coord.Config{Store: s, Lease: time.Hour})
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- c.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		defer s.Close()
		testkit.Check(t, <-ended)
	})
	return cluster{c.Service(), t}
}

func (c cluster) submit(j *testJob) *testJob {
	j.stage(c.t)
	testkit.Must(testkit.Resend(c.t, c.Submit, &model.SubmitRequest{Job: j.id, Spec: j.spec}))
	return j
}

func (c cluster) succeeds(j *testJob) (status *model.Status) {
	c.t.Helper()
	testkit.Await(c.t, "the job ends", func() bool {
		status = testkit.Must(testkit.Resend(c.t, c.Watch, &model.WatchRequest{Job: j.id, WaitMs: 1000})).Status
		return status.State != model.State_STATE_RUNNING
	})
	if status.State != model.State_STATE_SUCCEEDED {
		c.t.Fatalf("the job ended as %v", status)
	}
	return status
}

func TestWorkersShareSeveralJobs(t *testing.T) {
	c, scratch := startCluster(t), t.TempDir()
	w := startWorker(t, c, 2, scratch)
	startWorker(t, c, 1, scratch)
	var jobs []*testJob
	for range 4 {
		jobs = append(jobs, c.submit(newJob(t, "", "rye oats", "", "barley", "millet")))
	}
	for _, j := range jobs {
		attempts := c.succeeds(j).Stages[mapStage].Attempts
		maps := testkit.Must(testkit.Resend(t, c.ListOutcomes, &model.ListOutcomesRequest{Job: j.id, Stage: mapStage, ToTask: 4}))
		for _, o := range maps.Outcomes {
			// On a slow machine, a job waits long enough to be given another's slot.
			if strings.HasPrefix(o.Problem.GetMessage(), "its slot went to") {
				attempts--
			}
		}
		if attempts != 4 {
			t.Errorf("4 maps took %d attempts", attempts)
		}
		j.wantOutput(t, "barley millet oats rye")
	}
	testkit.Await(t, "the jobs are forgotten", func() bool { return len(w.inScratch("*")) == 0 })
}

func TestAJobOutlivesAWorkerAndAMapOutput(t *testing.T) {
	c, g := startCluster(t), newGate(t)
	first := startWorker(t, c, 1, t.TempDir())
	j := newJob(t, "[ ! -e mark ] && mkdir '"+t.TempDir()+"/once' || exit 0; "+g.script(), "rye", "oats")
	c.submit(j.ship(t, "mark", ""))
	g.awaitEntry() // The first reduce attempt, since only maps have the shipped file.
	first.close()
	g.awaitExit()

	maps, err := testkit.Resend(t, c.ListOutcomes, &model.ListOutcomesRequest{Job: j.id, Stage: mapStage, ToTask: 1})
	testkit.Check(t, err)
	testkit.Check(t, os.Remove(j.fileOf(maps.Outcomes[0].Claim)))
	startWorker(t, c, 1, t.TempDir())
	status := c.succeeds(j)
	if m, r := status.Stages[mapStage], status.Stages[reduceStage]; m.Attempts != 3 || r.Attempts != 3 || r.Failed != 0 {
		t.Errorf("ended as %v", status)
	}
	j.wantOutput(t, "oats rye")
}

func BenchmarkEmptyTasksThroughEtcd(b *testing.B) {
	c := startCluster(b)
	startWorker(b, c, 2, b.TempDir())
	maps := c.succeeds(c.submit(newJob(b, "", make([]string, b.N)...))).Stages[mapStage]
	b.ReportMetric(float64(b.N)*1e9/float64(maps.EndedAt-maps.StartedAt), "tasks/s")
}
