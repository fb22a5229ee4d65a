package sched_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var rewrite = flag.Bool("rewrite", false, "make the transcripts record what the scheduler does")

// TestTranscripts replays testdata. In each block, the lines above "----" are events (see cluster.event), and those
// below it are all that the scheduler stored and said until it had nothing more to do.
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			w := newCluster(t)
			var blocks []string
			for block := range strings.SplitSeq(strings.TrimSpace(string(want)), "\n\n") {
				events, _, _ := strings.Cut(block, "\n----")
				blocks = append(blocks, events+"\n----\n"+w.play(events))
			}
			got := strings.Join(blocks, "\n")
			if *rewrite {
				err = os.WriteFile(file, []byte(got), 0o644)
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
