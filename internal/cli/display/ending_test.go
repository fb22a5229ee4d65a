package display

import (
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestALostWinnerSaysWhatBecameOfItsOutput(t *testing.T) {
	status := &model.Status{Stages: []*model.StageStatus{{Name: "map"}}}
	at := time.Date(2026, 1, 5, 10, 0, 7, 0, time.Local).UnixNano()
	for cause, want := range map[model.Loss_Cause]string{
		model.Loss_CAUSE_WORKER_DIED: "on the worker w1, which stopped answering",
		model.Loss_CAUSE_WORKER_GONE: "on the worker w1, which is no longer in the cluster",
		model.Loss_CAUSE_UNREACHABLE: "on the worker w1, which another could not reach",
		model.Loss_CAUSE_UNREADABLE:  "missing or damaged when it was needed",
	} {
		var text strings.Builder
		New(&text).Attempt(status, &model.Outcome{
			Claim: &model.Claim{Attempt: "1-1"}, WorkerName: "w1", Lost: true, Loss: &model.Loss{Cause: cause, At: at},
		})
		want = "map/0, attempt 1-1: lost\n  cause    it finished, but its output was " + want + "\n  lost at  2026-01-05 10:00:07\n"
		if text.String() != want {
			t.Errorf("got %q, want %q", text.String(), want)
		}
	}
}
