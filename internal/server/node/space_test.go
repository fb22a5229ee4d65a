package node_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestEveryMemberDefragmentsItself(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startAll(func(ctx context.Context, config node.CoordinatorConfig) error {
		config.Quota = 8 << 20
		return node.RunCoordinator(ctx, config)
	})
	client := c.client(c.file("client"))
	// A leader defragments only near the quota, and these bring it there however slow the machine is. Pages that wait
	// to be freed count as used, so the store may refuse the last few.
	var status *model.Status
	for i := range 40 {
		job := submission(fmt.Sprint("job", i))
		job.Spec.Name = strings.Repeat("x", 128<<10)
		reply, err := testkit.Resend(t, client.Submit, job)
		if err != nil {
			wantText(t, err, "takes no new job")
			break
		}
		status = reply.Status
	}

	// Each round leaves three copies of the name in the history.
	rounds := int32(0)
	for began := time.Now(); slices.ContainsFunc(c.members, func(m *model.Member) bool {
		return !strings.Contains(c.logs(), m.Name+".store: defragmented the store")
	}); rounds++ {
		if time.Since(began) > testkit.Patience {
			t.Fatal("not every member has defragmented")
		}
		testkit.Must(testkit.Resend(t, client.Cancel, &model.CancelRequest{Job: status.Id}))
		status = testkit.Must(testkit.Resend(t, client.Retry, &model.RetryRequest{Job: status.Id, Revision: status.Revision})).Status
	}
	if status.Revision != rounds+1 || status.State != model.State_STATE_RUNNING {
		t.Errorf("after %d rounds, the job is %s at revision %d", rounds, status.State.Label(), status.Revision)
	}
}
