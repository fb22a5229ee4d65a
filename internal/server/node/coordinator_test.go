package node_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func submission(job string) *model.SubmitRequest {
	return &model.SubmitRequest{Job: job, Spec: &model.Spec{Format: model.SpecFormat, Stages: []*model.Stage{{Name: "map", Tasks: 1}}}}
}

func TestAJobOutlivesACrashedLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	crash := c.startAll(runToCrash)
	client := c.client(c.file("client"))
	testkit.Must(testkit.Resend(t, client.Submit, submission("before")))
	leader := c.leader(0)
	crash[leader]()

	testkit.Must(testkit.Resend(t, client.Submit, submission("after")))
	if jobs := testkit.Must(testkit.Resend(t, client.ListJobs, &model.ListJobsRequest{})).Jobs; len(jobs) != 2 {
		t.Errorf("the new leader has %v", jobs)
	}
	if next := c.leader((leader + 1) % 3); next == leader {
		t.Errorf("c%d still leads", next)
	}
}

func TestALeaderHandsOverBeforeItStops(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	stop := c.startAll(node.RunCoordinator)
	client := c.client(c.file("client"))
	testkit.Must(testkit.Resend(t, client.Submit, submission("job")))
	clusterStatus := func() *model.ClusterStatusResponse {
		return testkit.Must(testkit.Resend(t, client.ClusterStatus, &model.ClusterStatusRequest{}))
	}

	// With one member down, the last one can be elected only with the old leader's vote. So if it ever leads, the old
	// leader handed over before it stopped, however long that took.
	down := (c.leader(0) + 1) % 3
	stop[down]()
	before := len(c.logs())
	leader := clusterStatus().Leader
	old := slices.IndexFunc(c.members, func(m *model.Member) bool { return m.Name == leader })
	last := c.members[3-down-old].Name
	stop[old]()
	testkit.Await(t, last+" has led", func() bool {
		return strings.Contains(c.logs()[before:], last+": the cluster has a leader: leader="+last)
	})
	c.start(down, node.RunCoordinator)

	// The leader gives each of the others only a second to answer.
	testkit.Await(t, "the status and the log tell of the change", func() bool {
		status := clusterStatus()
		for i, s := range status.Coordinators {
			if i == old && s.Problem != c.members[old].Address+" refused the connection" || i != old && s.Ping.GetName() != s.Member.Name {
				return false
			}
		}
		return strings.Contains(c.logs()[before:], "has a leader: leader="+status.Leader)
	})

	if strings.Contains(c.logs(), "[ERROR]") {
		t.Error("a planned stop logged an error")
	}

	c.start(old, node.RunCoordinator)
	if got := testkit.Must(testkit.Resend(t, c.client(c.file("client"), old).Watch, &model.WatchRequest{Job: "job"})); got.Status.Id != "job" {
		t.Errorf("after a restart: %v", got)
	}
}

func TestNoQuorumIsExplained(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, stop := range c.startAll(node.RunCoordinator) {
		stop()
	}
	c.start(2, node.RunCoordinator)
	down := []string{c.members[0].Address + " refused the connection", c.members[1].Address + " refused the connection"}
	client := c.client(c.file("client"))
	var err error
	testkit.Await(t, "the one that is up answers in time", func() bool {
		_, err = client.ListJobs(t.Context(), &model.ListJobsRequest{})
		return !strings.Contains(fmt.Sprint(err), "gave no answer")
	})
	wantText(t, err, "unavailable: ", down[0], down[1], c.members[2].Address+" is up but has no leader: 2 of 3 coordinators are needed")
	// A warning whose pings timed out names no refusal, but the next does.
	testkit.Await(t, "the refusals are logged", func() bool { return strings.Contains(c.logs(), "c0 at "+down[0]+"; c1 at "+down[1]) })
	wantText(t, c.logs(), "no leader: 2 of 3 coordinators are needed")

	stop := c.start(0, node.RunCoordinator)
	testkit.Must(testkit.Resend(t, client.ListJobs, &model.ListJobsRequest{}))
	stop()
}

func TestWhatIsTakenIsNamed(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	run := func(i, dirOf int) error {
		config := c.config(i)
		config.DataDir = c.config(dirOf).DataDir
		return node.RunCoordinator(t.Context(), config)
	}
	stop := c.start(0, node.RunCoordinator)
	wantText(t, run(0, 0), "is in use by another coordinator")
	wantText(t, run(0, 1), c.members[0].Address+": the port is in use")
	stop() // with no quorum
	wantText(t, run(1, 0), "belongs to c0, not to c1")
	defer testkit.Must(net.Listen("tcp", c.members[1].Address)).Close()
	wantText(t, run(1, 0), "belongs to c0, not to c1")
	defer testkit.Must(net.Listen("tcp", raftAddress(c.members[2]))).Close()
	wantText(t, run(2, 2), "the Raft port", "is in use")
}

func raftAddress(m *model.Member) string {
	return fmt.Sprint("127.0.0.1:", testkit.Must(net.ResolveTCPAddr("tcp", m.Address)).Port+1)
}
