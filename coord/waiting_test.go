package coord_test

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestUsersAreAskedForAWorkerUnlessTheProcessHasItsOwn(t *testing.T) {
	t.Parallel()
	for _, own := range []bool{false, true} {
		c := start(t, t.TempDir(), own)
		reply := testkit.Must(testkit.Resend(t, c.Submit, &model.SubmitRequest{Job: "j", Spec: spec(1)}))
		testkit.Equal(t, strings.Contains(reply.Status.Waiting, "sheaf worker"), !own)
	}
}
