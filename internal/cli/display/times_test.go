package display

import (
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestSummarySaysWhereTimeWentOnlyIfThatMatters(t *testing.T) {
	long := &model.Stats{CodeTime: 14e9, SortTime: 2e9, StorageTime: 3e8, BytesIn: 1 << 30, Spills: 16, PeakMemory: 300 << 20}
	const table = "STAGE CODE SORTING SHUFFLE STORAGE READ WRITTEN SPILLS PEAK MEMORY map 14s 2s - 300ms 1.0 GiB 0 B 16 300 MiB"
	const took = " held the job up: map/2 took 12s, against 1s for the others. "
	withSkew := func(skew *model.Skew) *model.SlowestTask {
		return &model.SlowestTask{Task: 2, Took: 12e9, Usual: 1e9, Skew: skew}
	}
	for _, c := range []struct {
		stats   *model.Stats
		slowest *model.SlowestTask
		want    string
	}{
		{&model.Stats{CodeTime: 5e8}, nil, ""},
		{long, nil, table},
		{long, withSkew(nil), table + " One task" + took + "If its input is harder than theirs, a smaller --split-size may spread it."},
		{long, withSkew(&model.Skew{File: "a\x1b.gz", Bytes: 1 << 20}), table + " One file" + took +
			`a\x1b.gz (1.0 MiB) is compressed, so tasks cannot share it. Unpack it, or store it as several files.`},
		{long, withSkew(&model.Skew{Key: `"k"`, Bytes: 1 << 20}), table + " One key" + took +
			`The key "k" has about 1.0 MiB, which one task must reduce. Combine its values in the map, or divide the key.`},
	} {
		var out strings.Builder
		New(&out).Summary(&model.Status{Stages: []*model.StageStatus{
			{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: 4, Stats: c.stats, SlowestTask: c.slowest},
			{Name: "commit", Stats: &model.Stats{StorageTime: 1e6}},
		}}, "", time.Second)
		_, rest, _ := strings.Cut(out.String(), "\n")
		if got := strings.Join(strings.Fields(rest), " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
