package node_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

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
	var old, before int
	// A loaded machine may miss a hand-over's time limits, or elect again after it. The shortest is that of a dial.
	const shortestLimit = 200 * time.Millisecond
	testkit.Await(t, "a hand-over ends in time", func() bool {
		before, old = len(c.logs()), c.leader(0)
		began := time.Now()
		stop[old]()
		// With no hand-over, an election would only begin half a second from now.
		handedOver := !strings.Contains(c.logs()[before:], "cannot hand over") && slices.ContainsFunc(c.members, func(m *model.Member) bool {
			reply, _ := client.PingAt(t.Context(), m.Address)
			return reply.GetLeader() == m.Name
		})
		if !handedOver {
			if time.Since(began) < shortestLimit {
				t.Fatalf("c%d stopped before another led", old)
			}
			stop[old] = c.start(old, node.RunCoordinator)
			testkit.Must(testkit.Resend(t, c.client(c.file("client"), old).ListJobs, &model.ListJobsRequest{}))
		}
		return handedOver
	})

	// The leader gives each of the others only a second to answer.
	testkit.Await(t, "the status and the log tell of the change", func() bool {
		status := testkit.Must(testkit.Resend(t, client.ClusterStatus, &model.ClusterStatusRequest{}))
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
	// A complaint whose pings timed out names no refusal, but the next does.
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
