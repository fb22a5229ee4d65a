package task_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/programtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/mr"
)

func TestALongReduceNamesAKeyWithMostOfItsInput(t *testing.T) {
	const records, recordSize = 100_000, 14
	job := mr.Job{Name: "slow", Steps: []mr.Step{{
		Map: func(t *mr.Task, rec mr.Record) error {
			t.Emit(rec.Value[:6], rec.Value[6:])
			return nil
		},
		Reduce: func(*mr.Task, []byte, iter.Seq[[]byte]) error {
			time.Sleep(time.Second)
			return nil
		},
	}}}
	for _, values := range []int{1, records} {
		for hotOfFour, want := range map[int]string{1: "", 3: `"hot..."`} {
			var input strings.Builder
			for i := range records {
				key := fmt.Sprintf("%06d", i%400)
				if i%4 < hotOfFour {
					key = "hot..."
				}
				fmt.Fprintf(&input, "%s%06d\n", key, i%values)
			}
			synctest.Test(t, func(t *testing.T) {
				stages := testkit.Must(programtest.Config{
					Program: task.GoProgram(job), Step: &model.Step{}, Directory: t.TempDir(), Input: map[string]string{"in": input.String()},
				}.Run(t.Context()))
				if written := stages[0][0].Result.Size; (written < records) != (values == 1) {
					t.Errorf("with %d values, the map wrote %d bytes", values, written)
				}
				result, truth := stages[1][0].Result, int64(recordSize*records*hotOfFour/4)
				if got := result.Skew; got.GetKey() != want || got != nil && (got.Bytes > truth || got.Bytes < truth*9/10) {
					t.Errorf("with %d values, and %d bytes of the hot key: got %v", values, truth, got)
				}
				if read := result.Stats.BytesIn; read < records*recordSize || read > records*(recordSize+1) {
					t.Errorf("with %d values, the reducer read %d bytes", values, read)
				}
			})
		}
	}
}
