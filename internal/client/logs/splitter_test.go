package logs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestTailsBecomeEachLineOnce(t *testing.T) {
	claim := &model.Claim{Attempt: "1-1"}
	running := func(offset int64, text string) func(*splitter) {
		return func(s *splitter) {
			s.add(&model.Running{Claim: claim, Progress: &model.Progress{Stderr: &model.Tail{Offset: offset, Text: text}}})
		}
	}
	ended := func(offset int64, text string, problem *model.Problem) func(*splitter) {
		return func(s *splitter) {
			s.end(&model.Outcome{Claim: claim, StderrOffset: offset, Stderr: text, Problem: problem})
		}
	}
	failure := model.Problemf(model.Problem_CLASS_FAILED, "boom")
	outrun := model.Problemf(model.Problem_CLASS_OUTRUN, "outrun")
	long := strings.Repeat("x", longestLine)
	type steps = []func(*splitter)
	for name, c := range map[string]struct {
		steps steps
		want  []string
	}{
		"overlap":       {steps{running(0, "a\nb\n"), running(2, "b\nb\n"), ended(2, "b\nb\nc\n", nil)}, []string{"a", "b", "b", "c"}},
		"an older tail": {steps{running(0, "a\nb\n"), running(0, "a\n"), running(0, "a\nb\nc\n")}, []string{"a", "b", "c"}},
		"half a line":   {steps{running(0, "a\n\xc3"), running(0, "a\né\r\n\nz"), ended(0, "a\né\r\n\nz", nil)}, []string{"a", "é", "", "z"}},
		"a gap":         {steps{running(0, "a\nb"), running(10, "c\n")}, []string{"a", "b", "skipped 7 false", "c"}},
		"a late start":  {steps{ended(5, "c\n", nil)}, []string{"skipped 5 false", "c"}},
		"told twice":    {steps{ended(0, "a\n", failure), ended(0, "a\n", failure), running(0, "a\n")}, []string{"a", "ended boom"}},
		"no end":        {steps{running(0, "a")}, []string{"a"}},
		"an end unseen": {steps{ended(0, "", outrun)}, nil},
		"an end seen":   {steps{running(0, "a"), ended(0, "", outrun)}, []string{"a", "ended outrun"}},
		"not stored":    {steps{running(0, "a\n"), ended(9, model.StderrNotKept, nil)}, []string{"a", "skipped 7 true"}},
		"a long line":   {steps{running(0, long), running(longestLine, "y\n")}, []string{long, "y"}},
	} {
		var got []string
		s := newSplitter(func(e Event) {
			switch {
			case e.Ended != nil:
				got = append(got, "ended "+e.Ended.Problem.Message)
			case e.Skipped > 0:
				got = append(got, fmt.Sprint("skipped ", e.Skipped, e.JobLimit))
			default:
				got = append(got, e.Line)
			}
		})
		for _, step := range c.steps {
			step(s)
		}
		s.flush()
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
