package progress_test

import (
	"context"
	"io"
	"iter"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/progress"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/program/command"
	"github.com/sheaf-mr/sheaf/mr"
	"github.com/sheaf-mr/sheaf/mr/mrtest"
)

// Slow code may take hours over one buffer, so each of these must note progress by itself. No test here may be parallel.
func TestWhatGoCodeDoesWithARecordBeats(t *testing.T) {
	const records = 200
	key, notes := []byte("k"), map[string]int{}
	took := func(what string) {
		if progress.Take() {
			notes[what]++
		}
	}
	everything := func(stage string, t *mr.Task) {
		took(stage + " takes a record")
		t.Emit(key, key)
		took(stage + " emits")
		t.EmitInt(key, 1)
		took(stage + " emits a number")
		t.Count("g", "n", 1)
		took(stage + " counts")
		t.Status("the same")
		took(stage + " reports status")
		took("nothing")
	}
	_, err := mrtest.Run(t.Context(), mr.Job{Name: "slow", Steps: []mr.Step{{
		Map: func(t *mr.Task, _ mr.Record) error {
			everything("map", t)
			return nil
		},
		Reduce: func(t *mr.Task, _ []byte, values iter.Seq[[]byte]) error {
			for range values {
				everything("reduce", t)
			}
			return nil
		},
	}}}, mrtest.Config{Input: map[string]string{"in": strings.Repeat("x\n", records)}})
	if err != nil || len(notes) != 10 || notes["nothing"] > 0 {
		t.Fatalf("got %v, %v", notes, err)
	}
	for what, n := range notes {
		if n < records/2 { // The attempt's own meter takes a few.
			t.Errorf("%s: %d notes in %d records", what, n, records)
		}
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestSortingAndMergingBeat(t *testing.T) {
	sorter := shuffle.NewSorter(shuffle.Config{Memory: 1 << 20, Scratch: t.TempDir()})
	for i := range 300_000 {
		sorter.Add([]byte(strconv.Itoa(i)), nil)
	}
	progress.Take()
	summary, err := sorter.Finish(writerFunc(func([]byte) {
		if !progress.Take() {
			t.Error("no progress between two writes")
		}
	}))
	if err != nil || summary.Spills == 0 {
		t.Fatalf("got %+v, %v", summary, err)
	}
}

func TestACommandThatReadsSlowlyBeats(t *testing.T) {
	for name, c := range map[string]struct {
		size int
		read string
	}{
		"all its input is in the pipe": {20_000, "read -r line"},
		"the pipe is kept full":        {64 << 20, "dd bs=4096 count=1"},
	} {
		t.Run(name, func(t *testing.T) {
			slow, err := command.New("while "+c.read+"; do sleep 0.05; done", nil)
			if err != nil {
				t.Fatal(err)
			}
			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() {
				ended <- slow.Run(ctx, command.Run{Feed: func(stdin io.Writer) error {
					_, err := io.WriteString(stdin, strings.Repeat("x\n", c.size/2))
					return err
				}})
			}()
			deadline := time.Now().Add(time.Minute)
			for notes := 0; notes < 6; time.Sleep(10 * time.Millisecond) {
				if progress.Take() {
					notes++
				} else if len(ended) > 0 || time.Now().After(deadline) {
					t.Errorf("only %d notes", notes)
					break
				}
			}
			stop()
			<-ended
		})
	}
}
