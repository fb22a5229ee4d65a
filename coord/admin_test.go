package coord

import (
	"context"
	"testing"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

func TestAPingThatIsBrokenOffCountsNoMemberAsDown(t *testing.T) {
	s := testkit.Must(store.Open(t.Context(), store.Config{Dir: t.TempDir()}))
	defer s.Close()
	ctx, breakOff := context.WithCancel(t.Context())
	c := New(Config{Store: s, Ping: func(ctx context.Context, _ string) (*model.PingResponse, error) {
		breakOff()
		return nil, ctx.Err()
	}})
	if down, err := (admin{service{c}}).unreachable(ctx, []*model.Member{{Name: "other"}}); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Errorf("got %q, %v", down, err)
	}
}
