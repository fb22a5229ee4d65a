package display

import (
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestTheEndOfALogLeavesPausesOutOfTheTime(t *testing.T) {
	var text strings.Builder
	New(&text).LogEnd(&model.Status{
		Id: "j", State: model.State_STATE_SUCCEEDED, EndedAt: int64(time.Minute), History: &model.History{Paused: int64(45 * time.Second)},
	}, "out")
	if want := "Job j succeeded after 15s.\n"; text.String() != want {
		t.Errorf("got %q, want %q", text.String(), want)
	}
}
