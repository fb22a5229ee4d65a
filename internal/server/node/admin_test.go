package node_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func testAdminRoles(t *testing.T, c *cluster) {
	for _, name := range []string{"worker", "client", "admin"} {
		for at := range c.members {
			s := c.client(c.file(name), at).Admin
			results := map[string]error{
				"AddMember":    try(t, s.AddMember, &model.AddMemberRequest{Member: c.members[0]}),
				"RemoveMember": try(t, s.RemoveMember, &model.RemoveMemberRequest{Name: "none"}),
				"Revoke":       try(t, s.Revoke, &model.RevokeRequest{Name: "none", Before: 1}),
				"Backup":       try(t, s.Backup, &model.BackupRequest{}),
			}
			if n := model.File_sheaf_v1_admin_proto.Services().Get(0).Methods().Len(); n != len(results) {
				t.Fatalf("%d of %d calls are tested", len(results), n)
			}
			for call, err := range results {
				if name == "admin" && err != nil || name != "admin" && connect.CodeOf(err) != connect.CodePermissionDenied {
					t.Errorf("%s calls %s at c%d: %v", name, call, at, err)
				}
			}
		}
	}
	admin := c.client(c.file("admin")).Admin
	wantText(t, try(t, admin.AddMember, &model.AddMemberRequest{}), "cannot be a coordinator's name")
	wantText(t, try(t, admin.AddMember, &model.AddMemberRequest{Member: &model.Member{Name: "c9", Address: c.members[0].Address}}), "are both at")
	wantText(t, try(t, admin.Revoke, &model.RevokeRequest{Name: "c0", Before: 1}), "is a coordinator")
}

func testRevocation(t *testing.T, c *cluster) {
	file := c.issue(time.Now().Add(time.Hour))
	ended := make(chan error)
	for at := range c.members {
		client := c.client(file, at)
		testkit.Must(testkit.Resend(t, client.Submit, submission("held")))
		go func() {
			// The job has no worker, so only a refusal, or the end of a hold, gives an answer.
			ended <- try(t, client.Watch, &model.WatchRequest{Job: "held", WaitMs: 30_000})
		}()
	}
	admin := c.client(c.file("admin")).Admin
	// A round trip through each coordinator lets the calls arrive.
	for at := range c.members {
		testkit.Must(testkit.Resend(t, c.client(file, at).ClusterStatus, &model.ClusterStatusRequest{}))
	}
	request := &model.RevokeRequest{Name: "visitor", Before: time.Now().UnixNano()}
	testkit.Must(testkit.Resend(t, admin.Revoke, request))
	for at := range c.members {
		wantText(t, try(t, c.client(file, at).ListJobs, &model.ListJobsRequest{}), "visitor has been revoked")
		wantText(t, <-ended, "visitor has been revoked")
	}
	again := c.issue(time.Now().Add(time.Hour))
	testkit.Must(testkit.Resend(t, admin.Revoke, request))
	testkit.Must(testkit.Resend(t, c.client(again).ListJobs, &model.ListJobsRequest{}))
}

func TestAStoreThatLiveRecordsFillSaysWhatToDo(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	withQuota := func(quota int64) []func() {
		return c.startAll(func(ctx context.Context, config node.CoordinatorConfig) error {
			config.Quota = quota
			return node.RunCoordinator(ctx, config)
		})
	}
	restart := func(stops []func(), quota int64) []func() {
		for _, stop := range stops {
			stop()
		}
		return withQuota(quota)
	}
	stops := withQuota(0)
	client := c.client(c.file("client"))
	const jobs = 12
	for i := range jobs {
		job := submission(fmt.Sprint("job", i))
		job.Spec.Name = strings.Repeat("x", 128<<10)
		testkit.Must(testkit.Resend(t, client.Submit, job))
	}

	stops = restart(stops, 1<<20)
	const advice = "a higher --store-quota"
	listed := testkit.Must(testkit.Resend(t, client.ListJobs, &model.ListJobsRequest{})).Jobs
	testkit.Equal(t, len(listed), jobs)
	wantText(t, listed[0].Waiting, advice)
	testkit.Await(t, "a write is refused with the advice", func() bool {
		_, err := client.Cancel(t.Context(), &model.CancelRequest{Job: "job0"})
		if err == nil {
			t.Fatal("a full store took a write")
		}
		return strings.Contains(err.Error(), advice)
	})
	wantText(t, c.logs(), advice)

	restart(stops, 0)
	for i := range jobs {
		if status := testkit.Must(testkit.Resend(t, client.Cancel, &model.CancelRequest{Job: fmt.Sprint("job", i)})).Status; status.State != model.State_STATE_CANCELLED {
			t.Errorf("job%d is %s", i, status.State.Label())
		}
	}
}
