package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestJSONHasAHotKeyAsItIs(t *testing.T) {
	long := strings.Repeat("k", 200)
	for stored, want := range map[string]string{
		task.Quote([]byte("a\t\"é\"")):   `,"key":"a\t\"é\""`,
		task.Quote([]byte(long + "end")): `,"key":"` + long + `"`,
		task.Quote(nil):                  `,"key":""`,
		"":                               "",
	} {
		stage := &model.StageStatus{Name: "reduce", SlowestTask: &model.SlowestTask{Skew: &model.Skew{Key: stored}}}
		const before = `{"task":"reduce/0","seconds":0,"usual_seconds":0,"worker":""`
		const after = `,"code_seconds":0,"sort_seconds":0,"shuffle_seconds":0,"storage_seconds":0}`
		testkit.Equal(t, string(testkit.Must(json.Marshal(newStraggler(stage)))), before+want+after)
	}
}

func TestJSONSaysWhyAWorkerIsUnfit(t *testing.T) {
	status := NewStatus(&model.Status{UnfitWorkers: map[string]string{"w1": "no space left on device"}})
	text := string(testkit.Must(json.Marshal(status)))
	if want := `"unfit_workers":{"w1":"no space left on device"}`; !strings.Contains(text, want) {
		t.Errorf("no %s in %s", want, text)
	}
}
